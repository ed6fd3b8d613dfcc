"""The models of the two papers and their baselines, each to be read beside its paper."""
