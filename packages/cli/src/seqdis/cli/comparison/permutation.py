"""A studentised permutation test of each measure, with Hedges' g and a t interval."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, product

import numpy as np
from scipy import stats

from seqdis.core.data.sequences import Array

ALPHA = 0.05
CONFIDENCE = 1 - ALPHA
RESAMPLES = 9999
ROUNDING = 1e-9
_VALUES_PER_CHUNK = 2**17


def compare_units(first: Array, second: Array, *, paired: bool) -> dict[str, Array]:
    """Test each column of (units, Q) in one group against the other. The result is (Q,) by name.

    A unit without a value is left out of that column's test, with its partner if it has one. A
    column that is constant, or has under two units in a group, is not tested: its `p` is NaN.
    """
    known = known_values(first, second, paired)
    names = ("units_a", "units_b", "mean_a", "mean_b", "effect", "margin", "p")
    result: dict[str, Array] = {name: np.full(first.shape[1], np.nan) for name in names}
    # Columns that have the same units share their permutations.
    patterns, pattern_of = np.unique(known, axis=1, return_inverse=True)
    for index, pattern in enumerate(patterns.T):
        columns = np.flatnonzero(pattern_of.ravel() == index)
        a, b = first[pattern[: len(first)]], second[pattern[len(first) :]]
        for side, values in (("a", a), ("b", b)):
            result[f"units_{side}"][columns] = len(values)
            result[f"mean_{side}"][columns] = values[:, columns].mean(0) if len(values) else np.nan
        if min(len(a), len(b)) < 2:
            continue
        columns = columns[varies(np.r_[a, b][:, columns])]
        if len(columns):
            a, b = a[:, columns], b[:, columns]
            result["effect"][columns] = _hedges_g(a, b)
            result["margin"][columns] = _margin(a, b, paired)
            result["p"][columns] = _p_values(a, b, paired)
    return result


def known_values(first: Array, second: Array, paired: bool) -> Array:
    """Return (units of both groups, Q): which values count. Half of a pair does not."""
    known = ~np.isnan(np.r_[first, second])
    return np.tile(known[: len(first)] & known[len(first) :], (2, 1)) if paired else known


def varies(values: Array) -> Array:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return high - low > ROUNDING * np.fmax.reduce(np.abs(values))


def satterthwaite(noises: Array, units: Array) -> Array:
    """Return (Q,) degrees of freedom of a sum of (groups, Q) squared standard errors."""
    return noises.sum(0) ** 2 / (noises**2 / (units - 1)).sum(0)


def _p_values(a: Array, b: Array, paired: bool) -> Array:
    real = next(permuted_t(a, b, paired))[0]
    reached = [(sizes >= tie_threshold(real)) for sizes in permuted_t(a, b, paired)]
    return np.concatenate(reached).mean(0)


def _margin(a: Array, b: Array, paired: bool) -> Array:
    """Half the width of Welch's or the paired t interval. NaN if there is no spread to go by."""
    parts = (b - a,) if paired else (a, b)
    noises = np.array([part.var(0, ddof=1) / len(part) for part in parts])
    noises[:, np.sqrt(noises.sum(0)) <= ROUNDING * np.r_[a, b].std(0)] = np.nan
    dof = satterthwaite(noises, np.array([[len(part)] for part in parts]))
    return stats.t.ppf((1 + CONFIDENCE) / 2, dof) * np.sqrt(noises.sum(0))


def _hedges_g(a: Array, b: Array) -> Array:
    """The difference in pooled standard deviations, less its bias. NaN if neither group varies."""
    dof = len(a) + len(b) - 2
    spread = np.sqrt((len(a) * a.var(0) + len(b) * b.var(0)) / dof)
    spread[spread <= ROUNDING * np.r_[a, b].std(0)] = np.nan
    return (b.mean(0) - a.mean(0)) / spread * (1 - 3 / (4 * dof - 1))


def min_p(first: int, second: int, paired: bool) -> float:
    """Return the smallest p that groups of so many units can give."""
    permutations = _count(first, second, paired)
    mirrored = 2 if paired or first == second else 1
    return mirrored / permutations if permutations <= RESAMPLES else 1 / (RESAMPLES + 1)


def permuted_t(first: Array, second: Array, paired: bool) -> Iterator[Array]:
    """Yield |t| of (units, Q) columns that vary, as (permutations, Q) in pieces, observed first.

    Welch's or the paired t is more robust to unequal variances than a difference of means. NaNs
    are permuted too, and where that leaves a group with under two values, t is 0.
    """
    both = np.r_[first, second]
    both = (both - np.nanmean(both, 0)) / np.nanstd(both, 0)
    values = both[len(first) :] - both[: len(first)] if paired else both
    known, values = ~np.isnan(values) * 1.0, np.nan_to_num(values)
    permutations = _permutations(len(first), len(second), paired)
    for own in np.array_split(
        permutations, 1 + len(permutations) * both.shape[1] // _VALUES_PER_CHUNK
    ):
        if paired:
            sums = known.sum(0), (2 * own - 1) @ values, (values**2).sum(0)
            difference, noise = _mean_and_variance(*sums)
        else:
            a, b = (
                _mean_and_variance(members @ known, members @ values, members @ values**2)
                for members in (own, 1 - own)
            )
            difference, noise = b[0] - a[0], a[1] + b[1]
        if len(own):
            yield np.nan_to_num(np.abs(difference) / np.sqrt(noise + ROUNDING), copy=False)


def tie_threshold(sizes: Array) -> Array:
    """Lower a threshold so that permutations which tie are not told apart by their last bits."""
    return sizes * (1 - 1e-6) - ROUNDING


def _mean_and_variance(count: Array, total: Array, squares: Array) -> tuple[Array, Array]:
    count = np.where(count > 1, count, np.nan)
    mean = total / count
    return mean, (squares / count - mean**2) / (count - 1)


def _count(first: int, second: int, paired: bool) -> int:
    return 2**first if paired else math.comb(first + second, first)


@lru_cache(maxsize=16)
def _permutations(first: int, second: int, paired: bool) -> Array:
    """Return (permutations, units): 1 for a unit of the first group, or an unswapped pair."""
    real = np.ones(first) if paired else np.r_[np.ones(first), np.zeros(second)]
    if _count(first, second, paired) > RESAMPLES:
        random, shape = np.random.default_rng(0), (RESAMPLES, len(real))
        drawn = random.integers(2, size=shape) if paired else np.tile(real, (RESAMPLES, 1))
        return np.r_[[real], random.permuted(drawn, axis=1)]
    if paired:
        return np.array(list(product([1.0, 0.0], repeat=first)))
    return np.eye(len(real))[np.array(list(combinations(range(len(real)), first)))].sum(1)
