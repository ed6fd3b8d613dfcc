"""From a run's policies to those that the user means: what is asked, and what is recorded."""
