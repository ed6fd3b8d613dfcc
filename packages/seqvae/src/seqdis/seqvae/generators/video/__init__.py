"""The generator of video: a conditional VAE that warps its last frame."""
