"""Moving the boundaries of a grouping to their very moments."""

import math

import numpy as np
import scipy
from attrs import evolve

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.forecast import Forecast, Lagged
from seqdis.seqvae.discovery.grouping import Grouping

_PROHIBITIVE = 1e3


def polished(found: Grouping, lagged: Lagged, wanted: int | None) -> Grouping:
    """Relabel single moments with the forecast's help, and number the groups from the largest."""
    tuning = found.tuning
    for _ in range(tuning.polish_rounds if found.count > 1 and tuning.forecast_weight else 0):
        evidence = Forecast.of(lagged, found.groups).evidence(lagged, tuning.forecast_cap)
        # Single moments cannot overrule what only a whole bout shows.
        barred = _far_from(found) if found.search == "lasting" else _seams(found) & (not wanted)
        extra = found.forecast_weight * evidence + _PROHIBITIVE * barred
        better = found.relabelled(1, 2 * tuning.switch_cost, extra)
        if better.count < (found.count if wanted else 2):
            break
        found = better
    order = np.argsort(-np.bincount(found.groups), kind="stable")
    return evolve(found, groups=order.argsort()[found.groups])


def _far_from(found: Grouping) -> Array:
    """Return (N, K): whether a group has no moment nearby."""
    reach = math.ceil(2 * found.grain / found.moments.spacing)
    members = np.eye(found.count)[found.groups]
    return scipy.ndimage.maximum_filter1d(members, 2 * reach + 1, axis=0) == 0


def _seams(found: Grouping) -> Array:
    """Return (K,): whether a group is only the windows that straddle changes between others."""
    sizes = np.bincount(found.moments.bouts(found.groups))
    group, steps = found.groups[sizes.cumsum() - 1], sizes * found.moments.spacing
    beside = (steps[:-2] + steps[2:]) / 2
    brief = steps[1:-1] <= np.minimum(2 * found.grain, beside / found.tuning.seam_shorter)
    seams = np.bincount(group[1:-1], steps[1:-1] * (brief & (group[:-2] != group[2:])), found.count)
    return seams > found.tuning.seam_share * np.bincount(group, steps)
