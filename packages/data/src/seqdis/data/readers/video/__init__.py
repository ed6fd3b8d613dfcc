"""Video files and folders of frames, decoded once into a cache on disk."""
