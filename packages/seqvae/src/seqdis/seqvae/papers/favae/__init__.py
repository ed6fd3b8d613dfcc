"""FAVAE's ladder, and the baselines of its paper."""
