"""The t of every measure, under every way to deal the units into two groups."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, product

import numpy as np

from seqdis.core.data.sequences import Array

RESAMPLES = 9999
ROUNDING = 1e-9
_VALUES_AT_ONCE = 2**17


def least_p(first: int, second: int, paired: bool) -> float:
    """Return the smallest p that groups of so many units can give."""
    orders = _count(first, second, paired)
    mirrored = 2 if paired or first == second else 1
    return mirrored / orders if orders <= RESAMPLES else 1 / (RESAMPLES + 1)


def sizes_of_t(first: Array, second: Array, paired: bool) -> Iterator[Array]:
    """Yield |t| of (units, Q) columns that vary, as (orders, Q) in pieces. The first row is real.

    Welch's and the paired t bear unequal variances better than a mean. A unit takes its NaN along,
    and where that leaves a group with under two values, t is 0.
    """
    both = np.r_[first, second]
    both = (both - np.nanmean(both, 0)) / np.nanstd(both, 0)
    values = both[len(first) :] - both[: len(first)] if paired else both
    known, values = ~np.isnan(values) * 1.0, np.nan_to_num(values)
    orders = _orders(len(first), len(second), paired)
    for own in np.array_split(orders, 1 + len(orders) * both.shape[1] // _VALUES_AT_ONCE):
        if paired:
            sums = known.sum(0), (2 * own - 1) @ values, (values**2).sum(0)
            difference, noise = _mean_and_noise(*sums)
        else:
            a, b = (
                _mean_and_noise(members @ known, members @ values, members @ values**2)
                for members in (own, 1 - own)
            )
            difference, noise = b[0] - a[0], a[1] + b[1]
        if len(own):
            yield np.nan_to_num(np.abs(difference) / np.sqrt(noise + ROUNDING), copy=False)


def at_least(sizes: Array) -> Array:
    """Lower a threshold so that orders which tie are not told apart by their last bits."""
    return sizes * (1 - 1e-6) - ROUNDING


def _mean_and_noise(count: Array, total: Array, squares: Array) -> tuple[Array, Array]:
    count = np.where(count > 1, count, np.nan)
    mean = total / count
    return mean, (squares / count - mean**2) / (count - 1)


def _count(first: int, second: int, paired: bool) -> int:
    return 2**first if paired else math.comb(first + second, first)


@lru_cache(maxsize=16)
def _orders(first: int, second: int, paired: bool) -> Array:
    """Return (orders, units): 1 for a unit in the first group, or a pair that is not swapped."""
    real = np.ones(first) if paired else np.r_[np.ones(first), np.zeros(second)]
    if _count(first, second, paired) > RESAMPLES:
        random, shape = np.random.default_rng(0), (RESAMPLES, len(real))
        drawn = random.integers(2, size=shape) if paired else np.tile(real, (RESAMPLES, 1))
        return np.r_[[real], random.permuted(drawn, axis=1)]
    if paired:
        return np.array(list(product([1.0, 0.0], repeat=first)))
    return np.eye(len(real))[np.array(list(combinations(range(len(real)), first)))].sum(1)
