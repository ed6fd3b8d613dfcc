"""Seconds from a recording's own times, which may count frames or milliseconds."""

import numpy as np

from seqdis.cli.own_times import times_of
from seqdis.core import Sequences
from seqdis.core.inference.seconds import seconds_at


def per_second(sequences: Sequences, rate: float | None) -> float | None:
    """Return how far the times advance in a second, or None if that is unknown.

    `rate` holds where the sequences have none of their own.
    """
    times, rate = times_of(sequences), sequences.rate or rate
    if not rate or times.dtype.kind not in "iuf":
        return None
    own = times[: sequences.lengths[0]].astype(float)
    begins = sequences.unbroken().positions[: len(own)] == 0
    ends = seconds_at(np.array([0, len(own) - 1]), own, np.full(len(own), 1 / rate), begins)
    return float(f"{(own[-1] - own[0]) / np.ptp(ends):.9g}") if np.ptp(ends) else rate


def readable(whole: float, unit: str) -> tuple[float, str]:
    """Return the size and name of a unit for an axis of this length, in "s" or "steps"."""
    if unit != "s" or whole <= 180:
        return 1, unit
    return (3600, "h") if whole > 3 * 3600 else (60, "min")
