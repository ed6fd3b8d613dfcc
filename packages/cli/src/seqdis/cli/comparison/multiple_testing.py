"""Multiple testing: family-wise error control, and one global test of any difference.

A permutation test holds its level for any distribution, but only if both groups have the same one.
Welch's test allows unequal variances, but assumes normal values. A difference must pass both: the
step-down maximum of Westfall and Young (1993), and Welch's test with Holm's correction.
"""

import numpy as np
from attrs import frozen
from scipy import stats

from seqdis.cli.comparison.permutation import (
    ROUNDING,
    known_values,
    permuted_t,
    satterthwaite,
    tie_threshold,
    varies,
)
from seqdis.core.data.sequences import Array


@frozen(kw_only=True, eq=False)
class JointTests:
    """What the tests say of all Q measures at once. NaN is not tested.

    Attributes:
        corrected: (Q,) the chance of so large a difference anywhere in the measure's family.
        overall: The p of no difference in any measure.
    """

    corrected: Array
    overall: float


def joint_tests(first: Array, second: Array, family: Array, *, paired: bool) -> JointTests:
    """Test (units, Q) in one group against the other. `family` is (Q,)."""
    known = known_values(first, second, paired)
    values = np.where(known, np.r_[first, second], np.nan)
    # Which measures take part must not depend on the groups, or the tests would not be exact.
    usable = varies(values) & (known.sum(0) >= 4)
    dof = known.sum(0) / 2 - 1 if paired else known.sum(0) - 2
    corrected, ranks = np.full(len(family), np.nan), []
    for name in dict.fromkeys(family[usable]) if min(len(first), len(second)) > 1 else ():
        own = usable & (family == name)
        a, b = np.split(values[:, own], [len(first)])
        t = next(permuted_t(a, b, paired))[0]
        permuted, largest, mean = _step_down(a, b, t, dof[own], paired)
        # Swapping within pairs needs no equal variances.
        if not paired:
            welch = _welch_dof(a, b)
            holm = _holm(2 * stats.t.sf(t, welch))
            permuted = np.maximum(permuted, holm)
            mean[0] = _squared_z(t, np.minimum(welch, dof[own])).mean()
        corrected[own] = permuted
        ranks += [_ranks(largest), _ranks(mean)]
        ranks[-2][0] = round(permuted.min() * len(largest))
    return JointTests(corrected=corrected, overall=_combined(np.array(ranks)) if ranks else np.nan)


def _step_down(
    a: Array, b: Array, t: Array, dof: Array, paired: bool
) -> tuple[Array, Array, Array]:
    """Return each measure's corrected p, and each order's largest and mean squared z."""
    real = _squared_z(t, dof)
    rising = np.argsort(real)
    reached, largest, mean = np.zeros(len(real)), [], []
    for sizes in permuted_t(a[:, rising], b[:, rising], paired):
        scores = _squared_z(sizes, dof[rising])
        reached += (np.maximum.accumulate(scores, 1) >= tie_threshold(real[rising])).sum(0)
        largest.append(scores.max(1))
        mean.append(scores.mean(1))
    p = np.empty(len(real))
    p[rising[::-1]] = np.maximum.accumulate(reached[::-1]) / sum(map(len, mean))
    return p, np.concatenate(largest), np.concatenate(mean)


def _welch_dof(a: Array, b: Array) -> Array:
    """Return (Q,) degrees of freedom, by each measure's variances or by the family's if fewer.

    A t is large just when the larger variance is underestimated, and then its own degrees of
    freedom are too many. The median ratio of the variances in the family has no such bias.
    """
    groups = [np.ma.masked_invalid(each) for each in (a, b)]
    units = np.maximum([each.count(0) for each in groups], 2)
    variances = np.array([each.var(0, ddof=1).filled(0) for each in groups])
    variances = variances / np.ma.concatenate(groups).var(0).data + ROUNDING
    ratio = variances[1] / variances[0] / stats.f.median(units[1] - 1, units[0] - 1)
    usual = np.array([[1], [np.exp(np.median(np.log(ratio)))]])
    return np.minimum(*(satterthwaite(each / units, units) for each in (variances, usual)))


def _holm(p: Array) -> Array:
    rising, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[rising] = np.maximum.accumulate(p[rising] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _squared_z(t: Array, dof: Array) -> Array:
    """About the normal score of t. Otherwise measures with few units would dominate the max."""
    return (dof - 0.5) * np.log1p(t**2 / dof)


def _ranks(summary: Array) -> Array:
    """Count the permutations that reach each one's summary."""
    return len(summary) - np.searchsorted(np.sort(summary), tie_threshold(summary))


def _combined(ranks: Array) -> float:
    """Tippett's min-p combination of the summaries, with ties broken by each in turn."""
    real, *others = np.c_[ranks.min(0), ranks.T].tolist()
    return (1 + sum(other <= real for other in others)) / (1 + len(others))
