"""One subject before a still camera: finding it, describing it, and drawing it anew."""
