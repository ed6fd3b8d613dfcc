"""Tables whose columns are tracked points."""
