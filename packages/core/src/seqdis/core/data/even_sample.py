"""A sample that is the same each time, and covers all of the data."""

import numpy as np

from seqdis.core.data.sequences import Array


def even_sample(count: int, most: int) -> Array:
    """Return at most `most` different indices below `count`, spread from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(int)
