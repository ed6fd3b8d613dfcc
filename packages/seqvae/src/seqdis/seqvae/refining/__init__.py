"""Changing discovered policies: merging, splitting, another grain, and teaching by examples."""
