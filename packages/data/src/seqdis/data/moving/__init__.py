"""Handwritten digits that move across a frame and wrap round."""
