"""Our generators: a transition that samples the next state, and what draws states as steps."""
