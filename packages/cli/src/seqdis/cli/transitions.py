"""Which policy follows which."""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Segments


def transition_counts(segments: Segments, owners: Array | None = None) -> Array:
    """Return (owners, from, to) counts of changes. None is counted over a gap or between sequences.

    `owners` numbers the sequences, (N,), to count some together. By default all are.
    """
    owners = np.zeros(len(segments.ids), int) if owners is None else owners
    policy, policies = segments.policy, segments.probability.shape[1]
    joined = segments.in_bout[1:] & segments.in_bout[:-1] & ~segments.begins[1:]
    rows = np.flatnonzero((policy[1:] != policy[:-1]) & joined) + 1
    counts = np.zeros((owners.max() + 1, policies, policies), int)
    np.add.at(counts, (owners.repeat(segments.lengths)[rows], policy[rows - 1], policy[rows]), 1)
    return counts
