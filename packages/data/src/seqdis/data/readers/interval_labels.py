"""The name that a table of intervals gives to each step."""

from pathlib import PureWindowsPath

import numpy as np
import polars as pl

from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.data.on_disk import blocks, gathered
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.id_spellings import spellings
from seqdis.data.readers.intervals import Intervals
from seqdis.data.readers.label_spellings import alike_notices
from seqdis.data.readers.timing.times import epoch_tick, read_times

# Times that were rounded on their way through a file still meet their step.
SLACK = 1e-3


def names_by_step(intervals: Intervals, sequences: Sequences) -> tuple[Array, list[str]]:
    """Return (S,) names, "" where there is none, and notices. Of two, the shorter interval wins."""
    names, codes = np.unique(np.r_[[""], intervals.names], return_inverse=True)
    steps = np.zeros(len(sequences.values), np.min_scalar_type(len(names)))
    used, overlaps = np.zeros(len(intervals.names), bool), 0
    for index, own in enumerate(owned(intervals, sequences.ids)):
        if not own.size:
            continue
        start = sequences.starts[index]
        rows = slice(start, start + sequences.lengths[index])
        times = times_as_counted(sequences, rows, intervals)
        slack = SLACK * np.median(np.diff(times)) if len(times) > 1 else 0
        firsts = np.searchsorted(times, intervals.start[own] - slack)
        ends = intervals.end[own] + (-slack if intervals.open_ended else slack)
        stops = np.searchsorted(times, ends, side="right")
        used[own] |= stops > firsts
        for one in np.argsort(firsts - stops, kind="stable"):
            stretch = steps[start + firsts[one] : start + stops[one]]
            # Where one ends just as the next begins, they do not overlap.
            overlaps += int(np.count_nonzero(stretch[1:-1]))
            stretch[:] = codes[own[one] + 1]
    notices = [
        *[f"Intervals that meet no step of the data: {(~used).sum():,} of {len(used):,}."]
        * (not used.all()),
        *[f"Where intervals overlap, the shorter names the step: {overlaps:,} steps."]
        * bool(overlaps),
    ]
    return gathered(names[block] for block in blocks(steps)), [
        *notices,
        *alike_notices(names.tolist()),
    ]


def owned(intervals: Intervals, ids: Array) -> list[Array]:
    """Return each sequence's intervals, by whichever column names most of the sequences."""
    columns = [own.tolist() for own in intervals.owners.values()]
    # BORIS gives the whole path of a video, as the machine that played it wrote it.
    columns += [[PureWindowsPath(cell).stem for cell in column] for column in columns]
    whom = None if intervals.individuals is None else intervals.individuals.tolist()
    pairs = [list(zip(column, whom, strict=True)) for column in columns] if whom else []
    singles = [[(cell, "") for cell in column] for column in (*columns, *filter(None, [whom]))]
    for keys in (pairs, singles):
        readings = [_matches(key, ids) for key in keys]
        best = max(readings, key=lambda reading: sum(own.size > 0 for own in reading), default=[])
        if any(own.size for own in best):
            return best
    several = any(len(set(column)) > 1 for column in columns) or "sequence" in intervals.owners
    if len(ids) == 1 and not several:
        return [np.arange(len(intervals.names))]
    if not singles:
        raise InputError(f"{intervals.origin} needs a column 'sequence', with {listed(ids)}.")
    return best


def _matches(keys: list[tuple[str, str]], ids: Array) -> list[Array]:
    rows: dict[tuple[str, str], list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    matches = []
    for name in map(str, ids):
        own = [(one, who) for one in spellings(name) for who in (name.rpartition("/")[2], "")]
        matches.append(np.array(next((rows[key] for key in own if key in rows), []), dtype=int))
    return matches


def times_as_counted(sequences: Sequences, rows: slice, intervals: Intervals) -> Array:
    """Return the times of one sequence as the intervals count them."""
    own = np.arange(rows.stop - rows.start) if sequences.times is None else sequences.times[rows]
    moments = intervals.in_seconds and bool(epoch_tick(intervals.start.min()))
    if own.dtype.kind in "UM":
        text = pl.DataFrame({"time": own.astype("M8[us]") if own.dtype.kind == "M" else own})
        times = read_times(Cells.typed(text, "The data"), "time", False, None)
        seconds = times.ticks * (times.tick or 1)
        if intervals.dated and (moments or not epoch_tick(seconds[0])):
            return seconds
        if not intervals.in_seconds:
            raise InputError(
                f"{intervals.origin}: the data has dates, so give dates, or 'start (s)'."
            )
        return seconds if moments else seconds - seconds[0]
    if not intervals.in_seconds:
        return own
    if tick := epoch_tick(own[0]):
        return own * tick if moments else (own - own[0]) * tick
    return own * _seconds_in_one(own, sequences.rate or intervals.fps, intervals)


def _seconds_in_one(times: Array, rate: float | None, intervals: Intervals) -> float:
    steps = np.diff(times)
    usual = steps[steps <= 5 * np.median(steps)].mean() if steps.any() else 1
    if not rate and (times % 1).any():
        return 1
    if not rate:
        raise InputError(
            f"{intervals.origin} has its times in seconds, but the rate of the data is not known. "
            "Give it with --fps."
        )
    tick = 1 / (rate * usual)
    round_tick = 10.0 ** np.round(np.log10(tick))
    return float(round_tick if usual != 1 and abs(tick / round_tick - 1) < 0.1 else tick)
