"""Finding policies without labels, from which moments look alike. `discover.py` is the way in."""
