"""Forward passes of the `favae` runs of format 1."""
