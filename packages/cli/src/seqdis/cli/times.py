"""Times for axes and captions, in the recordings' own units, and durations as options give them."""

import re

import numpy as np

from seqdis.core import InputError, Sequences
from seqdis.core.inference.seconds import seconds_at
from seqdis.data.readers.vocabulary import SECONDS_IN

_UNITS = SECONDS_IN | {"h": 3600.0, "d": 86_400.0}


def unit_of(sequences: Sequences) -> str:
    """Return "s" if the times are known to be seconds, and else ""."""
    times = sequences.step_times
    if not sequences.rate or times.dtype.kind not in "iuf" or len(times) < 2:
        return ""
    steps = np.diff(times.astype(float))[sequences.positions[1:] > 0]
    return "s" if len(steps) and abs(np.median(steps) * sequences.rate - 1) < 0.1 else ""


def time_name(sequences: Sequences) -> str:
    """Return the title of an axis."""
    if unit_of(sequences):
        return "time (s)"
    return "frame" if sequences.kind == "video" else "step" if sequences.times is None else "time"


def time_text(time: np.generic, decimals: int | None = None) -> str:
    if decimals is not None and isinstance(time, np.floating):
        time = np.round(time, decimals)
    return f"{time:.12g}" if isinstance(time, float) else str(time)


def per_second(sequences: Sequences, rate: float | None) -> float | None:
    """Return how far the times advance in a second, or None if that is unknown.

    `rate` holds where the sequences have none of their own.
    """
    times, rate = sequences.step_times, sequences.rate or rate
    if not rate or times.dtype.kind not in "iuf":
        return None
    own = times[: sequences.lengths[0]].astype(float)
    begins = sequences.begins[: len(own)]
    ends = seconds_at(np.array([0, len(own) - 1]), own, np.full(len(own), 1 / rate), begins)
    return float(f"{(own[-1] - own[0]) / np.ptp(ends):.9g}") if np.ptp(ends) else rate


def readable(whole: float, unit: str) -> tuple[float, str]:
    """Return the size and name of a unit for an axis of this length, in "s" or "steps"."""
    if unit != "s" or whole <= 180:
        return 1, unit
    return (3600, "h") if whole > 3 * 3600 else (60, "min")


def parse_duration(text: str | float, flag: str, *, signed: bool = False) -> tuple[float, bool]:
    """Read "5min" or "30 s" as seconds, and a bare number as steps. Tell whether it is seconds."""
    found = re.fullmatch(r"([+-]?\d*\.?\d+)\s*(\D*)", str(text).strip())
    if not found or found[2] not in (*_UNITS, "", "steps") or (float(found[1]) < 0 and not signed):
        raise InputError(f"{flag} takes a length such as 5min, 30s or 500steps, not '{text}'.")
    return float(found[1]) * _UNITS.get(found[2], 1), found[2] in _UNITS
