"""Scores, and finishes training, the runs that the first release stored. New runs never use it."""
