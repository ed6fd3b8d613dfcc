"""The statistics from which candidate segmentations are ranked."""
