"""The policy of a step's look-alike among stored moments, by three searches of falling care."""

from functools import cached_property

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.neighbours import Points, Shortlists

_HUBS, _SHORTLIST = 64, 512
_FEW = 512
_TRIED = 4096
_MOST_SHARES = 16


class Lookalikes:
    """N moments as one view sees them. Each search maps points (M, D) to policies (M,).

    Args:
        moments: (N, D).
        bonus: (N,) see `Points`.
        policy: (N,).
    """

    def __init__(self, moments: Array, bonus: Array, policy: Array) -> None:
        self._moments, self._points, self._policy = moments, Points(moments, bonus), policy

    def among_all(self, points: Array) -> Array:
        return self._policy[self._points.nearest(points)[0]]

    def among_near(self, points: Array) -> Array:
        return self._policy[self._shortlists.nearest(points)]

    def among_few(self, points: Array) -> Array:
        policy, few = self._few
        return policy[few.nearest(points)[0]]

    def least_recall(self) -> float:
        """Return the share of its moments that `among_few` finds, for the worst policy."""
        tried = slice(1, None, -(-len(self._policy) // _TRIED))
        policy = self._policy[tried]
        found, counts = self.among_few(self._moments[tried]) == policy, np.bincount(policy)
        return float((np.bincount(policy, found)[counts > 0] / counts[counts > 0]).min())

    @cached_property
    def _shortlists(self) -> Shortlists:
        return Shortlists(self._points, self._of_each_policy(_HUBS), _SHORTLIST)

    @cached_property
    def _few(self) -> tuple[Array, Points]:
        chosen = self._of_each_policy(_FEW)
        return self._policy[chosen], self._points.only(chosen)

    def _of_each_policy(self, count: int) -> Array:
        """Choose about as many moments of each policy, however rare it is."""
        members = [np.flatnonzero(self._policy == own) for own in np.unique(self._policy)]
        each = count // min(len(members), _MOST_SHARES)
        return np.concatenate([own[:: max(1, len(own) // each)] for own in members])
