"""What is grouped into policies: the built-in features of series, poses and video."""
