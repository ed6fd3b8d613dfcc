"""Episodes of ViZDoom's take_cover scenario (Kempka et al., 2016) under random actions."""
