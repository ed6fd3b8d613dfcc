"""A quick first grouping of what happens in the data, from which PDVAE's policies start."""
