"""Screening a series for outliers and out-of-range stretches, and the messages about them."""

import warnings
from collections.abc import Callable

import numpy as np
from attrs import evolve

from seqdis.core.data.column_names import listed
from seqdis.core.data.on_disk import blocks, gathered, read_rows, reduced, spans
from seqdis.core.data.ranges import STRETCH, Ranges, is_fill_code, stray_codes
from seqdis.core.data.sequences import Array, Sequences, times_at

# Outside is further beyond the range of training than that range is wide.
_OUTSIDE_HALF_RANGES = 3
# The share of steps outside that puts a stretch out of range. A spike does not.
_OUTSIDE_SHARE = 0.25
_QUIETER = 3


def out_of_range_steps(sequences: Sequences, ranges: Ranges | None) -> Array:
    """Return (S,) true in stretches that are unlike all the training data.

    A sequence that is mostly so, or is too quiet, has other units, and counts as a whole.
    """
    values, lengths = sequences.values, sequences.lengths
    if ranges is None:
        return np.zeros(len(values), bool)
    whole = (lengths >= STRETCH) & (_QUIETER * ranges.sizes(values, lengths) < ranges.quietest)
    outside = np.concatenate([_any_of_row(_outside(block, ranges)) for block in blocks(values)])
    if not outside.any():
        return whole.repeat(lengths)
    local = [_mostly_outside(outside, span, sequences) for span in spans(len(values))]
    outside = np.concatenate(local)
    whole |= reduced(np.add, outside, sequences.starts) > lengths / 2
    return outside | whole.repeat(lengths)


def missing_shares(sequences: Sequences, ranges: Ranges | None) -> Array:
    """Return (S,) the share of each step's values that are absent or outliers."""
    if ranges is None:
        return np.zeros(len(sequences.values), np.float32)
    absent = (np.isnan(ranges.mask_outliers(block)) for block in blocks(sequences.values))
    return gathered(np.einsum("sc->s", own, dtype=np.float32) / own.shape[1] for own in absent)


def unsure_steps(sequences: Sequences, ranges: Ranges | None, missing: Array) -> Array:
    """Return (S,) true where a step is out of range, is marked as unsure, or is all `missing`."""
    unsure = out_of_range_steps(sequences, ranges) | np.concatenate(
        [b == 1 for b in blocks(missing)]
    )
    return unsure if sequences.unsure is None else unsure | sequences.unsure


def marked_unsure(sequences: Sequences, steps: Array, cause: str) -> Sequences:
    """Mark these steps (S,), if there are any, and give the cause in a notice."""
    if not steps.any():
        return sequences
    names = sequences.ids[np.logical_or.reduceat(steps, sequences.starts)]
    unsure = steps if sequences.unsure is None else steps | sequences.unsure
    return evolve(sequences, unsure=unsure).noting(
        f"{steps.sum():,} of {len(steps):,} steps, in {listed(names)}, are unsure because {cause}"
    )


def outlier_notices(sequences: Sequences, ranges: Ranges | None) -> tuple[str, ...]:
    """Name the outliers, but for those in stretches that have a warning of their own."""
    if ranges is None or not any(
        ranges.outliers(block).any() for block in blocks(sequences.values)
    ):
        return ()
    known = ~out_of_range_steps(sequences, ranges)[:, None]
    return _masking_notice(lambda span, block: ranges.outliers(block) & known[span], sequences)


def without_fill_codes(points: Sequences) -> Sequences:
    """Mask and name the fill codes among pose points, which aligning would disguise."""
    values = points.values
    if not any(is_fill_code(block).any() for block in blocks(values)):
        return points
    stray = gathered(stray_codes(read_rows(own, slice(None))) for own in points.arrays())
    if not (notices := _masking_notice(lambda span, _: read_rows(stray, span), points)):
        return points
    pairs = zip(blocks(stray), blocks(values), strict=True)
    masked = gathered(np.where(codes, np.nan, block) for codes, block in pairs)
    return evolve(points, values=masked).noting(*notices)


def range_warnings(sequences: Sequences, ranges: Ranges | None) -> tuple[str, ...]:
    if ranges is None or not (outside := out_of_range_steps(sequences, ranges)).any():
        return ()
    counts, lows, highs = np.zeros(len(ranges.low), int), [], []
    for span in spans(len(outside), len(counts)):
        if len(values := read_rows(sequences.values, span)[outside[span]]):
            counts += _outside(values, ranges).sum(0)
            lows.append(np.fmin.reduce(values))
            highs.append(np.fmax.reduce(values))
    column = int(
        counts.argmax() if counts.any() else np.argmax(np.ptp([ranges.low, ranges.high], 0))
    )
    names = sequences.ids[np.logical_or.reduceat(outside, sequences.starts)]
    least, most = np.fmin.reduce(lows)[column], np.fmax.reduce(highs)[column]
    return (
        f"{outside.sum():,} of {len(outside):,} steps, in {listed(names)}, are far outside what "
        f"the run was trained on, so its results do not hold for them. There "
        f"'{sequences.channel_names[column]}' runs from {least:.4g} to {most:.4g}, and in training "
        f"from {ranges.low[column]:.4g} to {ranges.high[column]:.4g}. Are the units the same?",
    )


def warn_if_out_of_range(sequences: Sequences, ranges: Ranges | None) -> tuple[str, ...]:
    """Issue the warnings, and return them."""
    for warning in (found := range_warnings(sequences, ranges)):
        warnings.warn(warning, stacklevel=2)
    return found


def _mostly_outside(outside: Array, span: slice, sequences: Sequences) -> Array:
    """Tell for the rows of `span` whether many of those around them are outside."""
    rows, reach = np.arange(span.start, span.stop), STRETCH // 2
    owners, starts = sequences.owners(rows), sequences.starts
    first = np.maximum(rows - reach, starts[owners])
    stop = np.minimum(rows + reach + 1, (starts + sequences.lengths)[owners])
    before = np.r_[0, outside[first[0] : stop[-1]].cumsum()]
    return before[stop - first[0]] - before[first - first[0]] > _OUTSIDE_SHARE * (stop - first)


def _any_of_row(flags: Array) -> Array:
    # NumPy is slow along a short axis, and mostly there are none.
    return np.asarray(flags.any(1)) if flags.any() else np.zeros(len(flags), bool)


def _outside(values: Array, ranges: Ranges) -> Array:
    """A fill code is a missing value, and a channel that never moved says nothing of units."""
    outside = ranges.beyond(values, _OUTSIDE_HALF_RANGES) & np.less(ranges.low, ranges.high)
    outside[outside] = ~is_fill_code(values[outside])
    return outside


def _masking_notice(
    masked_in: Callable[[slice, Array], Array], sequences: Sequences
) -> tuple[str, ...]:
    count, first = 0, None
    for span in spans(*sequences.values.shape):
        masked = masked_in(span, read_rows(sequences.values, span))
        count += masked.sum()
        if count and first is None:
            first = np.argwhere(masked)[0] + (span.start, 0)
    if first is None:
        return ()
    row, column = first
    return (
        f"Masked because they lie far from all else in their channel: {count:,} values. The "
        f"first is {sequences.values[row, column]:.10g}, of '{sequences.channel_names[column]}' in "
        f"'{sequences.ids[sequences.owners(row)]}' at {times_at(sequences, row)}.",
    )
