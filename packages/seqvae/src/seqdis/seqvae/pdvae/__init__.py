"""Our PDVAE recipe, which joins policy discovery to a generator."""
