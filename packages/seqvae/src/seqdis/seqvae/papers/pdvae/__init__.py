"""PDVAE (a TD-VAE whose dynamics follow one of K policies), with its paper's networks."""
