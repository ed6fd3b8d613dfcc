"""Runs of one policy."""

from typing import NamedTuple

import numpy as np

from seqdis.core.data.sequences import Array, count_within


class Bouts(NamedTuple):
    """The first step, the length and the policy of each, (N,)."""

    first: Array
    lengths: Array
    policy: Array

    @classmethod
    def of(cls, path: Array, seen: Array, lengths: Array) -> "Bouts":
        """Cut stretches of these lengths where the policy (S,) changes. Unseen steps get −1."""
        known = np.where(seen, path, -1)
        first = np.flatnonzero((np.diff(known, prepend=-2) != 0) | (count_within(lengths) == 0))
        return cls(first, np.diff(first, append=len(path)), known[first])

    def only(self, chosen: Array) -> "Bouts":
        return Bouts(*(part[chosen] for part in self))
