"""Series as one learned curve that each shifts, stretches and scales in its own way."""
