"""The earliest runs of format 1, whose policies are the components of a Gaussian mixture."""
