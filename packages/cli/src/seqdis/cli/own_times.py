"""The times that the user's recordings give their steps, which every axis and caption keeps."""

import numpy as np

from seqdis.core import Sequences
from seqdis.core.data.sequences import Array


def times_of(sequences: Sequences) -> Array:
    """Return (S,) the user's times, or else each step's number in its sequence."""
    return sequences.positions if sequences.times is None else sequences.times


def unit_of(sequences: Sequences) -> str:
    """Return "s" if the times are known to be seconds, and else ""."""
    times = times_of(sequences)
    if not sequences.rate or times.dtype.kind not in "iuf" or len(times) < 2:
        return ""
    steps = np.diff(times.astype(float))[sequences.positions[1:] > 0]
    return "s" if len(steps) and abs(np.median(steps) * sequences.rate - 1) < 0.1 else ""


def time_name(sequences: Sequences) -> str:
    """Return the title of an axis."""
    if unit_of(sequences):
        return "time (s)"
    return "frame" if sequences.kind == "video" else "step" if sequences.times is None else "time"


def time_text(time: np.generic) -> str:
    return f"{time:.12g}" if isinstance(time, float) else str(time)
