"""Which steps of a series a run cannot speak for, and what to tell the user about them."""

import warnings

import numpy as np
from attrs import evolve

from seqdis.core.data.column_names import listed
from seqdis.core.data.ranges import STRETCH, Ranges, is_fill_code, stray_codes
from seqdis.core.data.sequences import Array, Sequences

# Outside is further beyond the range of training than that range is wide.
_OUTSIDE_REACHES = 3
# The share of steps outside that makes a stretch foreign. A spike does not.
_CROWDED = 0.25
_QUIETER = 3


def foreign_steps(sequences: Sequences, ranges: Ranges | None) -> Array:
    """Return (S,) true in stretches that are unlike all the training data.

    A sequence that is mostly so, or is too quiet, has other units, and so is foreign throughout.
    """
    values, lengths = sequences.values, sequences.lengths
    if ranges is None:
        return np.zeros(len(values), bool)
    whole = (lengths >= STRETCH) & (_QUIETER * ranges.sizes(values, lengths) < ranges.quietest)
    outside = _outside(values, ranges).any(1)
    if not outside.any():
        return whole.repeat(lengths)
    rows, starts = np.arange(len(values)), sequences.starts
    first = np.maximum(rows - STRETCH // 2, starts.repeat(lengths))
    stop = np.minimum(rows + STRETCH // 2 + 1, (starts + lengths).repeat(lengths))
    before = np.r_[0, outside.cumsum()]
    foreign = before[stop] - before[first] > _CROWDED * (stop - first)
    whole |= np.add.reduceat(foreign, starts) > lengths / 2
    return foreign | whole.repeat(lengths)


def missing_shares(sequences: Sequences, ranges: Ranges | None) -> Array:
    """Return (S,) the share of each step's values that are absent or wild."""
    if ranges is None:
        return np.zeros(len(sequences.values), np.float32)
    return np.isnan(ranges.tamed(sequences.values)).mean(1, dtype=np.float32)


def unsure_steps(sequences: Sequences, ranges: Ranges | None) -> Array:
    """Return (S,) true where a step is foreign, or nothing of it was observed."""
    return foreign_steps(sequences, ranges) | (missing_shares(sequences, ranges) == 1)


def wild_notices(sequences: Sequences, ranges: Ranges | None) -> tuple[str, ...]:
    """Name the wild values, but for those of foreign stretches, which have their own warning."""
    if ranges is None or not (wild := ranges.wild(sequences.values)).any():
        return ()
    return _naming(wild & ~foreign_steps(sequences, ranges)[:, None], sequences)


def without_fill_codes(points: Sequences) -> Sequences:
    """Mask and name the fill codes among pose points, which aligning would disguise."""
    stray = np.concatenate([stray_codes(recording) for recording in points.arrays()])
    if not stray.any():
        return points
    masked = evolve(points, values=np.where(stray, np.nan, points.values))
    return masked.noting(*_naming(stray, points))


def foreign_warnings(sequences: Sequences, ranges: Ranges | None) -> tuple[str, ...]:
    if ranges is None or not (foreign := foreign_steps(sequences, ranges)).any():
        return ()
    values = sequences.values[foreign]
    counts = _outside(values, ranges).sum(0)
    column = int(
        counts.argmax() if counts.any() else np.argmax(np.ptp([ranges.low, ranges.high], 0))
    )
    names = sequences.ids[np.unique(sequences.owners(np.flatnonzero(foreign)))]
    least, most = np.fmin.reduce(values[:, column]), np.fmax.reduce(values[:, column])
    return (
        f"{foreign.sum():,} of {len(foreign):,} steps, in {listed(names)}, are far outside what "
        f"the run was trained on, so its results do not hold for them. There "
        f"'{_channels(sequences)[column]}' runs from {least:.4g} to {most:.4g}, and in training "
        f"from {ranges.low[column]:.4g} to {ranges.high[column]:.4g}. Are the units the same?",
    )


def warn_if_foreign(sequences: Sequences, ranges: Ranges | None) -> tuple[str, ...]:
    """Issue the warnings, and return them."""
    for warning in (found := foreign_warnings(sequences, ranges)):
        warnings.warn(warning, stacklevel=2)
    return found


def _outside(values: Array, ranges: Ranges) -> Array:
    """A fill code is a missing value, and a channel that never moved says nothing of units."""
    outside = ranges.beyond(values, _OUTSIDE_REACHES) & np.less(ranges.low, ranges.high)
    outside[outside] = ~is_fill_code(values[outside])
    return outside


def _channels(sequences: Sequences) -> tuple[str, ...]:
    return sequences.channels or tuple(f"x_{i}" for i in range(sequences.values.shape[1]))


def _naming(masked: Array, sequences: Sequences) -> tuple[str, ...]:
    if not masked.any():
        return ()
    row, column = np.argwhere(masked)[0]
    time = (sequences.positions if sequences.times is None else sequences.times)[row]
    return (
        f"Masked, for they lie far from all else in their channel: {masked.sum():,} values. The "
        f"first is {sequences.values[row, column]:.10g}, of '{_channels(sequences)[column]}' in "
        f"'{sequences.ids[sequences.owners(row)]}' at {time}.",
    )
