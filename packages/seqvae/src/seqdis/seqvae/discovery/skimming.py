"""Where a long recording stays in one policy, a glance now and then stands for the steps between.

A glance compares a step with a few moments of each policy, and not with thousands.
"""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.lookalikes import Lookalikes
from seqdis.seqvae.discovery.views import View

SHORTEST_SKIMMED = 2**15
# A run that learned from so many steps will meet as many, in however many recordings.
BULK, SHORTEST_IN_BULK = 2**18, 2**10
# So a bout that is worth two changes of policy is met by a glance.
_GLANCES_IN_A_SWITCH = 4
_NEAREST, _FURTHEST = 8, 32
_CALM_SHARE = 0.75
# If the first views agree at three glances in a row, the others are not asked.
_FEWEST_FIRST_VIEWS, _MOST_FIRST_VIEWS = 2, 3
_TRUSTED_RECALL = 0.9


def glance_spacing(switch: float) -> int:
    """Return the steps from glance to glance, or 0 if bouts are too short to skim."""
    room = min(switch / _GLANCES_IN_A_SWITCH, _FURTHEST)
    return 2 ** int(np.log2(room)) if room >= _NEAREST else 0


def first_views(views: list[View], stored: list[Lookalikes]) -> Array:
    """Choose a few views that are cheap and know every policy, or else all."""
    # A spectrum must read every step.
    trusted = [
        index
        for index, view in enumerate(views)
        if view.kind != "spectrum" and stored[index].least_recall() >= _TRUSTED_RECALL
    ]
    enough = len(trusted) >= _FEWEST_FIRST_VIEWS
    return np.array(trusted[:_MOST_FIRST_VIEWS]) if enough else np.arange(len(views))


def is_calm(shares: Array, opens: Array) -> Array:
    """Tell the glances at which most views agree, on the policy that leads to either side too.

    Args:
        shares: (N, K) the weight of the views that find each policy.
        opens: (N,) true at the first glance of a stretch.
    """
    return (shares.max(1) >= _CALM_SHARE) & _holds(shares.argmax(1), opens)


def is_unanimous(shares: Array, opens: Array) -> Array:
    """Tell the glances at which all views agree, as they do to either side, on one policy."""
    agreed = np.where(np.count_nonzero(shares, axis=1) == 1, shares.argmax(1), -1)
    return (agreed >= 0) & _holds(agreed, opens)


def _holds(policy: Array, opens: Array) -> Array:
    goes_on = (np.diff(policy) == 0) & ~opens[1:]
    return np.asarray(np.r_[False, goes_on] & np.r_[goes_on, False])
