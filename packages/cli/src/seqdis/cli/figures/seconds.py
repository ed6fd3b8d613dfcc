"""Seconds from a recording's own times, which may count frames or milliseconds."""

import numpy as np

from seqdis.cli.own_times import times_of, unit_of
from seqdis.core import Sequences


def per_second(sequences: Sequences, rate: float | None) -> float | None:
    """Return how far the times advance in a second, or None if that is unknown.

    `rate` holds where the sequences have none of their own.
    """
    times, rate = times_of(sequences), sequences.rate or rate
    if not rate or times.dtype.kind not in "iuf":
        return None
    if unit_of(sequences):
        return 1
    steps = np.diff(times.astype(float))[sequences.unbroken().positions[1:] > 0]
    if not (steps := steps[steps > 0]).size or (usual := np.median(steps)) == 1:
        return rate
    advance = float(steps[steps < 2 * usual].mean() * rate)
    # A clock in milliseconds jitters, and a count of frames does not.
    clock = 1000.0 ** round(np.log10(advance) / 3)
    return clock if abs(advance / clock - 1) < 0.05 else advance
