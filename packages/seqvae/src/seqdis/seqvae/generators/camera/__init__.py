"""Video whose picture moves as a whole: its motion as a state, and frames drawn by warping."""
