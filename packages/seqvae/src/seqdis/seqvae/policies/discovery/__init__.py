"""Unsupervised segmentation: propose many segmentations, rank them, and fit a classifier."""
