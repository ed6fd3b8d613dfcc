"""The run folder and its format, and files that appear whole."""
