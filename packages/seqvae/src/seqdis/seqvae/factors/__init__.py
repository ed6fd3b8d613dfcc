"""Our FAVAE recipe: the ladder, and the fits that make its latents independent factors."""
