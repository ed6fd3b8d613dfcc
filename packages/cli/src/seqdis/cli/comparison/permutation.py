"""Each measure alone: its permutation test over units, its effect size and its interval."""

import numpy as np
from scipy import stats

from seqdis.cli.comparison.orders import ROUNDING, at_least, sizes_of_t
from seqdis.core.data.sequences import Array

CONFIDENCE = 0.95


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
    real = next(sizes_of_t(a, b, paired))[0]
    reached = [(sizes >= at_least(real)) for sizes in sizes_of_t(a, b, paired)]
    return np.concatenate(reached).mean(0)


def _margin(a: Array, b: Array, paired: bool) -> Array:
    """Half the width of Welch's or the paired t interval. NaN if there is no spread to go by."""
    parts = (b - a,) if paired else (a, b)
    noises = np.array([part.var(0, ddof=1) / len(part) for part in parts])
    noises[:, np.sqrt(noises.sum(0)) <= ROUNDING * np.r_[a, b].std(0)] = np.nan
    freedom = satterthwaite(noises, np.array([[len(part)] for part in parts]))
    return stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * np.sqrt(noises.sum(0))


def _hedges_g(a: Array, b: Array) -> Array:
    """The difference in pooled deviations, less its bias. NaN if neither group varies."""
    freedom = len(a) + len(b) - 2
    spread = np.sqrt((len(a) * a.var(0) + len(b) * b.var(0)) / freedom)
    spread[spread <= ROUNDING * np.r_[a, b].std(0)] = np.nan
    return (b.mean(0) - a.mean(0)) / spread * (1 - 3 / (4 * freedom - 1))
