"""The networks and settings of the PDVAE paper."""
