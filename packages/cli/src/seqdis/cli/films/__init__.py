"""Films of a run's policies: grids of examples, and whole recordings."""
