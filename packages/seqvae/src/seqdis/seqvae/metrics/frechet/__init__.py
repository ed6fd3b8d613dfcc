"""Fréchet distances between generated and real video, FID and FVD among them."""
