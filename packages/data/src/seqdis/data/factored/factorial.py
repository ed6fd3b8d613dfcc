"""Datasets that hold every combination of their factors."""

from collections.abc import Iterable

import numpy as np

from seqdis.core import Split
from seqdis.core.data.sequences import Array


def combinations(levels: Iterable[int]) -> Array:
    """Return (Π levels, F) labels, with the last factor changing fastest."""
    shape = tuple(levels)
    return np.indices(shape).reshape(len(shape), -1).T


def nothing_held_out(count: int) -> Split:
    """Train and score on every sequence, as the FAVAE paper does."""
    return Split(train=np.arange(count), validation=np.arange(0), test=np.arange(count))
