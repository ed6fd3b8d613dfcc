"""All measures together: p corrected within families, and one test of any difference.

The correction is the step-down maximum of Westfall and Young (1993).
"""

import numpy as np
from attrs import frozen

from seqdis.cli.comparison.orders import at_least, sizes_of_t
from seqdis.cli.comparison.permutation import known_values, varies
from seqdis.core.data.sequences import Array


@frozen(kw_only=True, eq=False)
class Joint:
    """What the permutations say of all Q measures at once. NaN is not tested.

    Attributes:
        corrected: (Q,) the chance of so large a difference anywhere in the measure's family.
        overall: The p of no difference in any measure.
    """

    corrected: Array
    overall: float


def joint_tests(first: Array, second: Array, family: Array, *, paired: bool) -> Joint:
    """Test (units, Q) in one group against the other. `family` is (Q,)."""
    known = known_values(first, second, paired)
    values = np.where(known, np.r_[first, second], np.nan)
    # Which measures take part must not depend on the groups, or the tests would not be exact.
    usable = varies(values) & (known.sum(0) >= 4)
    freedom = known.sum(0) / 2 - 1 if paired else known.sum(0) - 2
    corrected, summaries = np.full(len(family), np.nan), []
    for name in dict.fromkeys(family[usable]) if min(len(first), len(second)) > 1 else ():
        own = usable & (family == name)
        a, b = np.split(values[:, own], [len(first)])
        corrected[own], largest, mean = _step_down(a, b, freedom[own], paired)
        summaries += [largest, mean]
    return Joint(corrected=corrected, overall=_combined(summaries) if summaries else np.nan)


def _step_down(a: Array, b: Array, freedom: Array, paired: bool) -> tuple[Array, Array, Array]:
    """Return each measure's corrected p, and each order's largest and mean squared z."""
    real = _squared_z(next(sizes_of_t(a, b, paired))[0], freedom)
    rising = np.argsort(real)
    reached, largest, mean = np.zeros(len(real)), [], []
    for sizes in sizes_of_t(a[:, rising], b[:, rising], paired):
        scores = _squared_z(sizes, freedom[rising])
        reached += (np.maximum.accumulate(scores, 1) >= at_least(real[rising])).sum(0)
        largest.append(scores.max(1))
        mean.append(scores.mean(1))
    p = np.empty(len(real))
    p[rising[::-1]] = np.maximum.accumulate(reached[::-1]) / sum(map(len, mean))
    return p, np.concatenate(largest), np.concatenate(mean)


def _squared_z(t: Array, freedom: Array) -> Array:
    """About the normal score of t. Measures that few units have would else own the maximum."""
    return (freedom - 0.5) * np.log1p(t**2 / freedom)


def _combined(summaries: list[Array]) -> float:
    """Rank the orders by the least p of any summary, and those that tie by each summary in turn."""
    ranks = np.array([len(own) - np.searchsorted(np.sort(own), at_least(own)) for own in summaries])
    real, *others = np.c_[ranks.min(0), ranks.T].tolist()
    return (1 + sum(other <= real for other in others)) / (1 + len(others))
