"""The autoregressive generator of low-dimensional states, and the maps from data to those."""
