"""Hierarchical quantised autoencoders of video, alone and as parts of other models."""
