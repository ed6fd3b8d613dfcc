"""Files that hold their tables in a form other than text."""
