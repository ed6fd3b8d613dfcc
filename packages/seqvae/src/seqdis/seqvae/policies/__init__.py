"""Our method for policies: features, discovery, teaching and style."""
