"""`events`: policies and signals averaged round events."""
