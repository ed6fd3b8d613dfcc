"""From whatever coordinates describe the sequences to a few independent factors, without labels."""
