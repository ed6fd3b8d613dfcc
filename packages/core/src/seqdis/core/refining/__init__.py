"""Refining a run's policies by merges, splits and examples: requests and their records."""
