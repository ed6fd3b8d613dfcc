"""Style: the continuous ways in which bouts of one policy differ."""
