"""Writers of results, chosen by the suffix of the file."""
