"""TD-VAE: a belief over states, learned from pairs of time steps."""
