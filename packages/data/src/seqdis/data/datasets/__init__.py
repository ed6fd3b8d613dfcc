"""The built-in datasets of video: moving digits, KTH and ViZDoom."""
