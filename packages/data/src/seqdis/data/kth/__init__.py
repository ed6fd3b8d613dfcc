"""KTH Actions (Schüldt, Laptev and Caputo, 2004), as the PDVAE paper prepares it."""
