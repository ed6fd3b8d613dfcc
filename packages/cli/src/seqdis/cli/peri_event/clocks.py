"""Synchronising recordings, events and signals to one time base, in seconds."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve, frozen

from seqdis.cli.peri_event.averages import Trace
from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.examples import interval_cells
from seqdis.data.readers.id_spellings import matching_rows
from seqdis.data.readers.interval_labels import placed, times_as_counted
from seqdis.data.readers.intervals import Intervals, intervals_in
from seqdis.data.readers.timing.times import epoch_tick

# A table with this many rows for each step labels the steps, and does not list events.
_ROW_FOR_EACH_STEP = 0.9
_MAX_NAMES = 64


@frozen(eq=False)
class Clock:
    """The steps of one sequence in seconds.

    Attributes:
        begins: (T,) true at the first step, and after a gap.
        zero: The date, in seconds since 1970, or the time of day that `seconds` count from.
    """

    seconds: Array
    begins: Array
    step: float
    zero: float | None

    def trace(self, values: Array, offset: float = 0) -> Trace:
        return Trace.held(self.seconds + offset, values, self.step, self.begins)

    def __str__(self) -> str:
        return f"from {self.seconds[0]:.6g} to {self.seconds[-1] + self.step:.6g} s"


@frozen(kw_only=True, eq=False)
class Events:
    """When each kind of event happens in each sequence.

    Attributes:
        times: For each sequence, the seconds of each kind.
        rows: For each sequence, the rows of the table that are its own, if the table says whose.
    """

    names: list[str]
    times: list[list[Array]]
    rows: list[tuple[int, ...]]
    notices: tuple[str, ...] = ()


def clocks_of(sequences: Sequences) -> list[Clock]:
    """Read the times as a table of labels meets them: one in seconds, and one in dates."""
    assert sequences.rate
    in_seconds, in_dates = (
        intervals_in(Cells.typed(pl.DataFrame(table), "The data"), onsets=True)
        for table in ({"time (s)": [0.0]}, {"time": ["2000-01-01 00:00:00"]})
    )
    clocks = []
    for index, own in enumerate(np.split(sequences.begins, sequences.starts[1:])):
        seconds = times_as_counted(sequences, index, in_seconds).astype(float)
        zero = float(times_as_counted(sequences, index, in_dates)[0] - seconds[0])
        clocks.append(Clock(seconds, own, 1 / sequences.rate, zero or None))
    return clocks


def read_events(
    table: Any, sequences: Sequences, clocks: list[Clock], offsets: Array | None, encoding: str
) -> Events:
    """Take the onsets of a file, a data frame or a dict of columns. `offsets` are added to them."""
    path = Path(table).expanduser() if isinstance(table, str | os.PathLike) else None
    cells = interval_cells(path or table, encoding, "events")
    intervals, owners = _placed(intervals_in(cells, onsets=True), sequences)
    counts = np.array(list(map(len, owners)))
    if counts.sum() > _ROW_FOR_EACH_STEP * sequences.lengths[counts > 0].sum():
        intervals, owners = _placed(intervals_in(cells), sequences)
    named = np.where(intervals.names == "", "event", intervals.names)
    names, kinds = np.unique(named, return_inverse=True)
    if len(names) > _MAX_NAMES:
        raise InputError(
            f"{cells.origin} has {len(names):,} names, past the limit of {_MAX_NAMES}."
        )
    times, used = [], np.zeros(len(named), bool)
    for index, (rows, clock) in enumerate(zip(owners, clocks, strict=True)):
        offset = None if offsets is None else offsets[index]
        seconds = _event_seconds(intervals.only(rows), sequences, index, clock, offset)
        inside = (seconds >= clock.seconds[0] - 1e-6) & (seconds <= clock.seconds[-1] + clock.step)
        if 2 * inside.sum() < len(rows):
            raise InputError(
                f"{cells.origin}: {(~inside).sum():,} of the {len(rows):,} events of "
                f"'{sequences.ids[index]}' lie outside it. They run from {seconds.min():.6g} to "
                f"{seconds.max():.6g} s, and it {clock}. Name their unit, as in 'time (ms)', or "
                "give the start of their clock with --offset."
            )
        used[rows[inside]] = True
        times.append([np.unique(seconds[inside & (kinds[rows] == k)]) for k in range(len(names))])
    if not used.any():
        said = sorted({cell for column in intervals.owners.values() for cell in column})
        raise InputError(
            f"{cells.origin} has events of {listed(said)}, but the data has "
            f"{listed(sequences.ids)}."
        )
    notices = []
    if not used.all():
        notices.append(
            f"Events outside the data, which are left out: {(~used).sum():,} of {len(used):,}."
        )
    index = next(index for index, rows in enumerate(owners) if len(rows))
    last = intervals.only(owners[index][-1:])
    given, meant = last.start[0], _event_seconds(last, sequences, index, clocks[index], 0)[0]
    if intervals.unit == "own" and not np.isclose(given, meant, rtol=1e-3):
        notices.append(
            f"Events count as the data's own times do, so {given:.12g} is {meant:.6g} s. "
            "If they are in seconds, call their column 'time (s)'."
        )
    whose = [tuple(own.tolist()) if intervals.owners else () for own in owners]
    return Events(names=names.tolist(), times=times, rows=whose, notices=tuple(notices))


def signal_traces(
    signal: Sequences, sequences: Sequences, clocks: list[Clock], offsets: Array | None
) -> dict[int, Trace]:
    """Return the signal of each sequence that has one, on that sequence's clock."""
    ids = list(map(str, signal.ids))
    alone = len(signal) == len(sequences) == 1
    matches = [[0]] if alone else matching_rows(ids, sequences.ids)
    if not any(matches):
        raise InputError(
            f"The signal has {listed(ids)}, but the data has {listed(sequences.ids)}. Give each "
            "signal the id or the file name of its recording."
        )
    own_clocks, values, traces = clocks_of(signal), signal.arrays(), {}
    for index, match in enumerate(matches):
        name, clock = sequences.ids[index], clocks[index]
        if len(match) > 1:
            raise InputError(f"'{name}' fits several signals: {listed(signal.ids[match])}.")
        if not match:
            continue
        own = own_clocks[match[0]]
        offset = _offset(own.zero, clock, None if offsets is None else offsets[index], name)
        trace = traces[index] = own.trace(values[match[0]].astype(float), offset)
        if trace.span[1] <= clock.seconds[0] or trace.span[0] >= clock.seconds[-1]:
            raise InputError(
                f"'{name}' runs {clock}, but its signal from {trace.span[0]:.6g} to "
                f"{trace.span[1]:.6g} s. Give the start of the signal's clock with --offset."
            )
    return traces


def _offset(zero: float | None, clock: Clock, given: float | None, name: str) -> float:
    """Return when, on `clock`, another clock reads 0. Two dates tell, and `given` is added."""
    if zero is None and clock.zero is None:
        return given or 0
    if zero is not None and clock.zero is not None:
        dated = bool(epoch_tick(zero)), bool(epoch_tick(clock.zero))
        # A time of day belongs to the day of the other clock.
        apart = zero - clock.zero
        return (apart if dated[0] == dated[1] else (apart + 43_200) % 86_400 - 43_200) + (
            given or 0
        )
    if given is None:
        which = "its signal has" if clock.zero is None else "it has"
        raise InputError(
            f"'{name}' cannot be aligned, for only {which} dates. Give the time at which the "
            "signal starts with --offset, which is 0 if they start together."
        )
    return given


def _event_seconds(
    events: Intervals, sequences: Sequences, index: int, clock: Clock, offset: float | None
) -> Array:
    if not len(events.start):
        return np.empty(0)
    if events.dated and epoch_tick(events.start[0]) and clock.zero is None:
        raise InputError(
            f"{events.origin} has dates, but '{sequences.ids[index]}' has none. Give the events "
            "in seconds from the start of the recording."
        )
    counted = times_as_counted(sequences, index, events).astype(float)
    pace = np.ptp(clock.seconds) / np.ptp(counted) if np.ptp(counted) else 1
    beyond = events.start - events.start.clip(counted[0], counted[-1])
    return np.asarray(
        np.interp(events.start, counted, clock.seconds) + pace * beyond + (offset or 0)
    )


def _placed(intervals: Intervals, sequences: Sequences) -> tuple[Intervals, list[Array]]:
    """A table that names no sequence is the schedule of all."""
    if intervals.owners or any(intervals.individuals):
        return placed(intervals, sequences)
    anyone = evolve(sequences, ids=np.zeros(len(sequences), int))
    schedule = evolve(intervals, owners={"sequence": np.full(len(intervals.start), "0")})
    found, owners = placed(schedule, anyone)
    return evolve(found, owners={}), owners
