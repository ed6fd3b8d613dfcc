"""`events`: policies and signals averaged around events."""
