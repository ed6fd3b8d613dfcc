"""MoCoGAN (Tulyakov et al., 2018), the baseline of the PDVAE paper."""
