"""FAVAE and its baselines."""
