"""Sequences in the user's units, their split, and batches in a model's units."""
