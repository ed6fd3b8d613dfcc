"""The generator that samples each next state, and the views that say what a state is."""
