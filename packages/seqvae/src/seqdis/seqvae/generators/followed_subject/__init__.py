"""Tracking one subject with a static camera: segmentation, egocentric crops and rendering."""
