"""Columns that count or tell the time, whatever they are called."""

import re
from contextlib import suppress

import numpy as np
import polars as pl
from attrs import evolve, field, frozen

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.timing.times import Times, epoch_tick, hours_set_back, read_times
from seqdis.data.readers.vocabulary import (
    CLOCKS,
    COUNTERS,
    FRAMES,
    INDICES,
    SECONDS_IN,
    UNIT,
    mentions,
    words,
)

_CLOCK_TIME = re.compile(r"['\[]?\d\d?:\d\d")
_DATE = re.compile(r"(\d{4}[\-/.]\d\d?[\-/.]\d\d?|\d\d?[\-/.]\d\d?[\-/.]\d{4})")
_MIN_ROWS = 10
# Of fewer rows, a steady rise may be chance, or an example that someone typed.
_SHORTEST_RAMP = 30
_SHORTEST_CYCLE = 9


@frozen(kw_only=True, eq=False)
class Clocks:
    """The columns of a table that may be its time, each parsed at most once.

    Attributes:
        owners: The index of each row's sequence.
    """

    cells: Cells
    owners: Array
    decimal_comma: bool
    time_format: str | None
    _parsed: dict[str, Times | None] = field(factory=dict, init=False)

    def candidates(self, columns: list[str]) -> list[str]:
        """Keep those whose name, unit or first value suggests a clock or a counter."""
        return [
            name
            for name in columns
            if is_time_name(name)
            or self._has_unit_of_time(name)
            or starts_like_time(self.cells, name)
        ]

    def read(self, column: str, day: str | None = None) -> Times:
        """Return the times of a column, or refuse it. `day` is a column of their dates."""
        cells = self.cells
        if day:
            joined = (cells.text(day) + " " + cells.text(column)).alias(column)
            cells = evolve(cells, frame=joined.to_frame())
        times = read_times(cells, column, self.decimal_comma, self.time_format)
        if not times.tick:
            return times
        seconds = times.ticks / round(1 / times.tick) if times.tick < 1 else times.ticks
        if times.own.dtype.kind not in "UM" and epoch_tick(seconds[0]) != 1:
            return times
        if not (hours := hours_set_back(seconds, self.owners)).any():
            return times
        ticks = times.ticks + hours * round(3600 / times.tick)
        return evolve(times, ticks=ticks, set_back=int(hours.argmax()))

    def tried(self, column: str) -> Times | None:
        if column not in self._parsed:
            self._parsed[column] = None
            for day in dict.fromkeys([day_beside(self.cells, column), None]):
                with suppress(InputError):
                    self._parsed[column] = self.read(column, day)
                    break
        return self._parsed[column]

    def best(self, candidates: list[str]) -> str | None:
        """Choose the one that orders the rows: seconds before frames, and those before counts."""
        owners, order = self.owners, np.argsort(self.owners, kind="stable")
        ranks = {}
        for name in candidates:
            if (times := self.tried(name)) is None:
                continue
            steps = steps_within(times.ticks, order, owners)
            by_time = steps_within(times.ticks, np.lexsort((times.ticks, owners)), owners)
            shuffled = len(steps) >= _MIN_ROWS and (steps < 0).mean() > 0.3 and is_even(by_time)
            if (len(steps) > 1 and (steps > 0).all()) or (shuffled and by_time.all()):
                ranks[name] = (not times.tick, not mentions(name, FRAMES), 0)
            elif times.tick and in_bursts(steps) and advances_steadily(steps, times.tick):
                ranks[name] = (False, True, 1)
        return min(ranks, key=ranks.__getitem__, default=None)

    def is_increasing(self, name: str, order: Array) -> bool:
        """Whether a candidate increases with the rows, apart from wrapping round."""
        if (times := self.tried(name)) is None:
            return False
        steps = steps_within(times.ticks, order, self.owners)
        rises, falls = (steps > 0).sum(), (steps < 0).sum()
        # A fall that is small beside the range is a measurement, not a wrap.
        wraps = (steps < -np.ptp(times.ticks.astype(float)) / 2).sum()
        if not rises or 3 * falls > rises or falls - wraps > 0.01 * len(steps):
            return False
        may_stand = mentions(name, CLOCKS) or times.tick or INDICES.intersection(words(name)[-1:])
        return bool(may_stand or rises + falls >= 0.95 * len(steps))

    def _has_unit_of_time(self, name: str) -> bool:
        written = UNIT.search(name)
        unit = words(written[1] if written else self.cells.units.get(name, ""))
        # As an ending, "min" is more often the least value.
        return len(unit) == 1 and unit[0] in SECONDS_IN and unit != ("min",)


def starts_like_time(cells: Cells, name: str) -> bool:
    column = cells.frame[name]
    if column.dtype.is_temporal():
        return True
    first = cells.first(name)
    if _CLOCK_TIME.match(first) or _DATE.match(first):
        return True
    return re.fullmatch(r"\d{9,19}([.,]\d*)?", first) is not None and bool(
        epoch_tick(float(first.replace(",", ".")))
    )


def is_time_name(name: str) -> bool:
    return mentions(name, CLOCKS) or mentions(name, COUNTERS)


def holds_clock_times(cells: Cells, column: str) -> bool:
    return _CLOCK_TIME.match(cells.first(column)) is not None


def holds_days(cells: Cells, column: str) -> bool:
    return cells.frame[column].dtype == pl.Date or _DATE.fullmatch(cells.first(column)) is not None


def day_beside(cells: Cells, column: str) -> str | None:
    """Return the column of dates that belongs to a column of clock times."""
    if not holds_clock_times(cells, column):
        return None
    others = [name for name in cells.frame.columns if name != column]
    days = [name for name in others if words(name) == ("date",)]
    place = cells.frame.columns.index(column)
    days += [name for name in others[max(0, place - 1) : place + 1] if holds_days(cells, name)]
    return next(iter(days), None)


def steps_within(ticks: Array, order: Array, owners: Array) -> Array:
    """Return the steps from row to row in this order, but not from sequence to sequence."""
    return np.diff(ticks[order])[np.diff(owners[order]) == 0].astype(float)


def in_bursts(steps: Array) -> bool:
    """Whether rows in their order share stamps so often that it is the logger's way."""
    repeats = (steps == 0).sum()
    often = repeats >= max(_MIN_ROWS, 0.05 * len(steps))
    return bool(often and (steps >= 0).all() and (steps > 0).sum() > 1)


def advances_steadily(steps: Array, tick: float) -> bool:
    """Whether a clock never stops or goes back, as the time spent in a zone would."""
    moves = np.flatnonzero(steps > 0)
    if (steps < 0).any() or len(moves) < 2:
        return False
    waits = np.diff(moves)
    fine = waits.max() == 1 or np.median(steps[moves]) * tick <= 1
    return bool(fine and np.quantile(waits, 0.99, method="higher") <= 5 * np.median(waits))


def is_even(steps: Array, share: float = 0.9) -> bool:
    usual = np.median(steps)
    return bool(usual > 0 and (np.abs(steps - usual) <= 0.3 * usual).mean() >= share)


def is_ramp(values: Array, steps: Array) -> bool:
    """Whether values rise as evenly as a clock, or count in whole numbers, wrapping or not."""
    if len(steps) < _SHORTEST_RAMP or 2 * (steps > 0).sum() <= len(steps):
        return False
    whole = bool((values == values.round()).all())
    wraps = (steps < -np.ptp(values) / 2) & whole
    onward = steps[~wraps]
    if (onward > 0).mean() < 0.99 or _SHORTEST_CYCLE * wraps.sum() > len(steps):
        return False
    return is_even(onward) or (whole and (onward == 1).mean() >= 0.5)
