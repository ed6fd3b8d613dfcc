"""How runs of format 1 draw a moving camera: one warp of the context, and a painter."""
