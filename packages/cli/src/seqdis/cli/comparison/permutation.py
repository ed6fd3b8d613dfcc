"""Permutation tests over units, and effect sizes."""

import math

import numpy as np
from scipy import stats

from seqdis.core.data.sequences import Array

RESAMPLES = 9999
_VALUES_AT_ONCE = 2**22
_ROUNDING = 1e-9


def compare_units(first: Array, second: Array, *, paired: bool) -> dict[str, Array]:
    """Test each column of (units, Q) in one group against the other. The result is (Q,) by name.

    A unit without a value is left out of that column's test, with its partner if it has one. A
    column that is constant, or has under two units in a group, is not tested: its `p` is NaN.
    """
    known = ~np.isnan(np.r_[first, second])
    if paired:
        known = np.tile(known[: len(first)] & known[len(first) :], (2, 1))
    names = ("units_a", "units_b", "mean_a", "mean_b", "effect", "p", "least_p")
    result = {name: np.full(first.shape[1], np.nan) for name in names}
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
        both = np.r_[a, b][:, columns]
        columns = columns[np.ptp(both, axis=0) > _ROUNDING * np.abs(both).max(0)]
        if len(columns):
            a, b = a[:, columns], b[:, columns]
            result["effect"][columns] = _hedges_g(a, b)
            result["p"][columns] = _p_values(a, b, paired)
            result["least_p"][columns] = least_p(len(a), len(b), paired)
    return result


def least_p(first: int, second: int, paired: bool) -> float:
    """Return the smallest p that groups of so many units can give."""
    orders = 2**first if paired else math.comb(first + second, first)
    mirrored = 2 if paired or first == second else 1
    return mirrored / orders if orders <= RESAMPLES else 1 / (RESAMPLES + 1)


def _p_values(a: Array, b: Array, paired: bool) -> Array:
    """Two-sided, by Welch's or the paired t, which bear unequal variances better than a mean."""
    floor = _ROUNDING * np.r_[a, b].var(0)

    def size_of_t(x: Array, y: Array, axis: int) -> Array:
        parts = (y - x,) if paired else (x, y)
        noise = sum(part.var(axis, ddof=1) / part.shape[axis] for part in parts)
        # Rounded, so that orders which tie are not told apart by their last bits.
        return (np.abs(y.mean(axis) - x.mean(axis)) / np.sqrt(noise + floor)).round(8)

    return stats.permutation_test(
        (a, b),
        size_of_t,
        permutation_type="samples" if paired else "independent",
        vectorized=True,
        n_resamples=RESAMPLES,
        batch=max(1, _VALUES_AT_ONCE // (a.size + b.size)),
        alternative="greater",
        random_state=0,
    ).pvalue


def _hedges_g(a: Array, b: Array) -> Array:
    """The difference in pooled deviations, less its bias. NaN if neither group varies."""
    freedom = len(a) + len(b) - 2
    spread = np.sqrt((len(a) * a.var(0) + len(b) * b.var(0)) / freedom)
    spread[spread <= _ROUNDING * np.r_[a, b].std(0)] = np.nan
    return (b.mean(0) - a.mean(0)) / spread * (1 - 3 / (4 * freedom - 1))
