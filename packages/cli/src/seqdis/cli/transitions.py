"""Which policy follows which."""

import numpy as np

from seqdis.core.data.on_disk import changes, read_rows
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Segments


def transition_counts(segments: Segments, owners: Array | None = None) -> Array:
    """Return (owners, from, to) counts of changes. None is counted over a gap or between sequences.

    `owners` numbers the sequences, (N,), to count some together. By default all are.
    """
    owners = np.zeros(len(segments.ids), int) if owners is None else owners
    policy, policies = segments.policy, segments.probability.shape[1]
    rows, in_bout = changes(policy), segments.in_bout
    rows = rows[in_bout[rows] & in_bout[rows - 1] & ~segments.begins[rows]]
    counts = np.zeros((owners.max() + 1, policies, policies), int)
    owner = owners[np.searchsorted(segments.lengths.cumsum(), rows, side="right")]
    np.add.at(counts, (owner, read_rows(policy, rows - 1), read_rows(policy, rows)), 1)
    return counts
