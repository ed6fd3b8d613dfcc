"""From a dataset, a file or memory to sequences."""
