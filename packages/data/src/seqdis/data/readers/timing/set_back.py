"""A local clock that is set back an hour, as it is each autumn."""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.data.readers.timing.rates import GAP

_HOUR, _DAY = 3600, 86_400
# With longer steps, two swapped or repeated rows look like a clock that is set back.
_LONGEST_CLEAR_STEP = 300


def hours_set_back(seconds: Array, owners: Array, *, steady: bool = True) -> Array:
    """Count, for each row, how often its sequence's clock was set back before it.

    Only the order of the rows tells the two passes of an hour apart: oldest or newest first.
    Times that are not `steady` are taken for set back only in the night when summer time ends.
    """
    order = np.argsort(owners, kind="stable")
    moves = np.diff(seconds[order])[np.diff(owners[order]) == 0]
    rising, falling = (moves > 0).sum(), (moves < 0).sum()
    counts = np.zeros(len(seconds), int)
    if not moves.any() or min(rising, falling) > max(1, 0.1 * len(moves)):
        return counts
    order = order if rising >= falling else order[::-1]
    usual = np.median(np.abs(moves[moves != 0]))
    times, within = seconds[order], np.diff(owners[order]) == 0
    steps = np.diff(times)
    hourly = steady and _HOUR / 2 < usual < _HOUR * 1.1
    back = np.flatnonzero(within & (steps >= -_HOUR) & ((steps <= 0) if hourly else (steps < 0)))
    clear = steady and usual <= _LONGEST_CLEAR_STEP
    seamless = (steps[back] + _HOUR <= GAP * usual) & clear
    if steady:
        # A stamp that is a little late is no change of the clock.
        back, seamless = (own[steps[back] < usual - _HOUR / 2] for own in (back, seamless))
    counts[order[back[seamless | _in_autumn_night(times[back + 1])] + 1]] = 1
    total = counts[order].cumsum()
    counts[order] = total - np.maximum.accumulate(total * np.r_[True, ~within])
    return counts


def _in_autumn_night(seconds: Array) -> Array:
    """Summer time ends between Saturday 23:00 and Sunday 04:00, in either hemisphere's autumn."""
    moments = (seconds + _HOUR).astype("M8[s]")
    month = moments.astype("M8[M]").astype(int) % 12 + 1
    sunday = np.is_busday(moments.astype("M8[D]"), weekmask="Sun")
    return sunday & ((seconds + _HOUR) % _DAY < 5 * _HOUR) & np.isin(month, (4, 10, 11))
