"""Converting a recording's times to seconds, from frame numbers, other units or dates."""

import re
import warnings
from contextlib import suppress

import numpy as np

from seqdis.core.data.on_disk import read_rows
from seqdis.core.data.sequences import Array

_JUDGED_ROWS = 10_000
# A time of more seconds than this is a Unix time.
_EPOCH = 6e8
_TIME_OF_DAY = re.compile(r"(.*?)(\d+):(\d\d):(\d\d(?:\.\d+)?)(\D*)")


def seconds_at(rows: Array, times: Array, durations: Array, begins: Array) -> Array:
    """Return when these rows of one sequence begin.

    Frame numbers and stopwatches keep their own zero, so the seconds are those of the video. Dates
    count from the first row.

    Args:
        times: (T,) the user's times.
        durations: (T,) the seconds that each row lasts.
        begins: (T,) true after a gap.
    """
    own = read_rows(times, np.r_[0, rows])
    if own.dtype.kind in "iuf":
        tick = _seconds_per_unit(times[:_JUDGED_ROWS], durations[:_JUDGED_ROWS], begins)
        return (own[1:] - (own[0] if own[0] * tick > _EPOCH else 0)) * tick
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        # NumPy reads ISO dates, and warns that it converts time zones.
        dates = own.astype("M8[us]")
        if (np.diff(dates[1:]) >= np.timedelta64(0)).all():
            return (dates[1:] - dates[0]) / np.timedelta64(1, "s")
    steps = np.r_[0, durations[:-1]]
    for row in np.flatnonzero(begins[1:]) + 1:
        steps[row] = _pause(times[row - 1], times[row])
    return steps.cumsum()[rows]


def _seconds_per_unit(times: Array, durations: Array, begins: Array) -> float:
    within = ~begins[1 : len(times)]
    steps, lasting = np.diff(times)[within], durations[:-1][within]
    if not steps.sum():
        return float(durations[0])
    tick = float(lasting.sum() / steps.sum())
    # A clock in seconds or milliseconds jitters, and a count of frames does not.
    unit = 1000.0 ** round(np.log10(abs(tick)) / 3)
    return unit if np.median(steps) != 1 and abs(tick / unit - 1) < 0.1 else tick


def _pause(before: str, after: str) -> float:
    """Return the seconds between two times of one day, and NaN for any others."""
    first, second = (_TIME_OF_DAY.fullmatch(str(text)) for text in (before, after))
    if not (first and second) or first.group(1, 5) != second.group(1, 5):
        return np.nan
    fields = [float(second[field]) - float(first[field]) for field in (2, 3, 4)]
    return seconds if (seconds := float(np.dot(fields, [3600, 60, 1]))) > 0 else np.nan
