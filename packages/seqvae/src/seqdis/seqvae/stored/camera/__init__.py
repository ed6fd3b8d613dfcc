"""The retired generator for a moving camera: a global warp of the context, then inpainting."""
