"""From the text of a table to its header and cells."""
