"""Where a long recording stays in one policy, a glance now and then stands for the steps between.

A glance compares a step with a few moments of each policy, and not with thousands.
"""

import numpy as np

from seqdis.core.data.sequences import Array

SHORTEST_SKIMMED = 2**15
# So a bout that is worth two changes of policy is met by a glance.
_GLANCES_IN_A_SWITCH = 4
_NEAREST, _FURTHEST = 8, 32
_MOMENTS, _FEWEST_OF_A_POLICY = 512, 32
_CALM_SHARE = 0.75


def glance_spacing(switch: float) -> int:
    """Return the steps from glance to glance, or 0 if bouts are too short to skim."""
    room = min(switch / _GLANCES_IN_A_SWITCH, _FURTHEST)
    return 2 ** int(np.log2(room)) if room >= _NEAREST else 0


def few_moments(policy: Array, policies: int) -> Array:
    """Choose about as many moments of each policy, however rare it is."""
    each = max(_MOMENTS // policies, _FEWEST_OF_A_POLICY)
    members = (np.flatnonzero(policy == own) for own in range(policies))
    return np.concatenate([own[:: max(1, len(own) // each)] for own in members])


def is_calm(shares: Array, opens: Array) -> Array:
    """Tell the glances at which most views agree, on the policy that leads to either side too.

    Args:
        shares: (N, K) the weight of the views that find each policy.
        opens: (N,) true at the first glance of a stretch.
    """
    goes_on = (np.diff(shares.argmax(1)) == 0) & ~opens[1:]
    return (shares.max(1) >= _CALM_SHARE) & np.r_[False, goes_on] & np.r_[goes_on, False]
