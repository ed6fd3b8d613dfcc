"""A column of times: numbers, dates or clock times, which may wrap round or be set back."""

import re

import numpy as np
import polars as pl
from attrs import frozen

from seqdis.core.data.layout import GAP
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.numbers import standardised
from seqdis.data.readers.timing.dates import (
    SAMPLED_CELLS,
    compact_dates,
    durations,
    normalised,
    read_dates,
)
from seqdis.data.readers.vocabulary import COUNTDOWNS, FRAMES, mentions, seconds_in

# Seconds since 1970, from the year 1989 to 2103.
_EPOCH = 6e8, 4.2e9
# Minutes and seconds, which is also all that a spreadsheet shows of a time with fractions.
_STOPWATCH = r"(\d{1,6}):(\d\d[.,]\d+)"
_MICROSECONDS_IN_A_DAY = 86_400_000_000
_DATED = frozenset({"time", "timestamp", "date", "datetime", "day"})
# A spreadsheet counts days, here from 1982 to 2064, and loggers keep round steps in seconds.
_SERIAL_DAYS = 30_000, 60_000
_ROUND_STEPS = 1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600
_REGISTERS = 2**16, 2**24, 2**32
_HOUR = 3600
# With longer steps, two swapped or repeated rows look like a clock that is set back.
_LONGEST_CLEAR_STEP = 300


@frozen(kw_only=True, eq=False)
class Times:
    """The time of each row.

    Attributes:
        own: As the user wrote it: numbers, dates or text.
        ticks: Numbers in the same order.
        tick: Seconds in one of those, if that is known.
        set_back: The first row after the clock was set back an hour.
    """

    own: Array
    ticks: Array
    tick: float | None = None
    set_back: int | None = None


def read_times(cells: Cells, column: str, decimal_comma: bool, time_format: str | None) -> Times:
    source = cells.frame[column]
    if source.dtype.is_temporal():
        _refuse_empty(cells, column, source)
        if source.dtype == pl.Duration:
            seconds = source.dt.total_microseconds().to_numpy() / 1e6
            return Times(own=seconds, ticks=seconds, tick=1)
        if source.dtype == pl.Time:
            return Times(own=_as_text(source), ticks=source.cast(pl.Int64).to_numpy(), tick=1e-9)
        dates = source.to_numpy()
        return Times(own=dates, ticks=dates.astype("M8[us]").astype(np.int64), tick=1e-6)
    if source.dtype.is_numeric():
        numbers = source.cast(pl.Int64 if source.dtype.is_integer() else pl.Float64, strict=False)
        _refuse_empty(cells, column, numbers.set(~numbers.is_finite().fill_null(False), None))
        return _numeric(numbers, cells, column)
    text = cells.text(column)
    _refuse_empty(cells, column, text)
    if time_format:
        ticks = _of_dates(cells, column, text, time_format)
        return Times(own=_as_text(text), ticks=ticks, tick=1e-6)
    if (whole := text.cast(pl.Int64, strict=False)).null_count() == 0:
        return _numeric(whole, cells, column)
    if not decimal_comma and (plain := text.cast(pl.Float64, strict=False)).is_finite().all(
        ignore_nulls=False
    ):
        return _numeric(plain, cells, column)
    tried = standardised(text.head(SAMPLED_CELLS), decimal_comma).cast(pl.Float64, strict=False)
    if 2 * tried.null_count() <= len(tried):
        numbers = standardised(text, decimal_comma).cast(pl.Float64, strict=False)
        if (bad := (~numbers.is_finite().fill_null(False)).arg_true()).len():
            raise cells.refusal(bad[0], column, f"'{text[bad[0]][:40]}' is not a time.")
        return _numeric(numbers, cells, column)
    ticks, tick = _written_out(cells, column, normalised(text))
    return Times(own=_as_text(text), ticks=ticks, tick=tick)


def _written_out(cells: Cells, column: str, text: pl.Series) -> tuple[Array, float]:
    """Return the ticks, and the seconds in one."""
    if re.fullmatch(_STOPWATCH, text[0]):
        return _of_stopwatch(cells, column, text), 1
    if re.match(r"\d+( day|:)", text[0]) and (seconds := durations(text)) is not None:
        return seconds, 1
    return _of_dates(cells, column, text, None), 1e-6


def _of_dates(cells: Cells, column: str, text: pl.Series, time_format: str | None) -> Array:
    """A clock time without a date is put on the first day of 1970, and runs past midnight."""
    dated = re.search("%-?[YyFDdjcxs+]", time_format) if time_format else None
    if dated or not (time_format or re.fullmatch(r"\d\d?:\d\d[\d:.+\-\sZAPMapm]*", text[0])):
        return read_dates(cells, column, text, time_format)
    ticks = read_dates(cells, column, "1970-01-01 " + text, time_format and f"%F {time_format}")
    return _unwrapped(ticks, _MICROSECONDS_IN_A_DAY, _MICROSECONDS_IN_A_DAY // 2)


def _refuse_empty(cells: Cells, column: str, times: pl.Series) -> None:
    if times.null_count():
        raise cells.refusal(times.is_null().arg_true()[0], column, "the time is missing.")


def epoch_tick(value: float) -> float | None:
    """Return the seconds in one unit, if `value` is a time of our age counted from 1970."""
    return next(
        (tick for tick in (1, 1e-3, 1e-6, 1e-9) if _EPOCH[0] < value * tick < _EPOCH[1]), None
    )


def _numeric(numbers: pl.Series, cells: Cells, column: str) -> Times:
    own = ticks = numbers.to_numpy()
    tick = seconds_in(column) or seconds_in(cells.units.get(column, ""))
    steps = np.abs(np.diff(own[:SAMPLED_CELLS].astype(float)))
    usual = float(np.median(steps[steps > 0])) if steps.any() else 0
    if not tick and not mentions(column, FRAMES) and epoch_tick(own.min()) == epoch_tick(own.max()):
        tick = epoch_tick(own.min())
        # A device's microseconds reach this size too, but not in whole minutes.
        tick = None if tick == 1 and usual > 600 and usual % 60 else tick
    if not tick and _SERIAL_DAYS[0] < own.min() and own.max() < _SERIAL_DAYS[1]:
        round_step = np.isclose(usual * 86_400, _ROUND_STEPS, rtol=0.005).any()
        if mentions(column, _DATED) and (round_step or "date" in column.lower()):
            return Times(own=own, ticks=ticks, tick=86_400)
    if own.dtype.kind == "i":
        if not tick and (dates := compact_dates(own)) is not None and mentions(column, _DATED):
            return Times(own=own, ticks=dates, tick=1e-6)
        for register in _REGISTERS:
            if own.min() >= 0 and register // 2 < own.max() < register:
                ticks = _unwrapped(own, register, 5 * usual)
    return Times(own=own, ticks=-ticks if mentions(column, COUNTDOWNS) else ticks, tick=tick)


def _of_stopwatch(cells: Cells, column: str, text: pl.Series) -> Array:
    minutes, seconds = text.str.extract_groups(f"^{_STOPWATCH}$").struct.unnest()
    seconds = seconds.str.replace(",", ".").cast(pl.Float64, strict=False)
    ticks = 60 * minutes.cast(pl.Float64, strict=False) + seconds
    if (bad := ticks.is_null().arg_true()).len():
        raise cells.refusal(bad[0], column, f"'{text[bad[0]][:40]}' is not minutes and seconds.")
    return _unwrapped(ticks.to_numpy(), 3600, 60)


def _unwrapped(ticks: Array, period: int, longest_step: float) -> Array:
    """Count on where rows in their order pass midnight, or a counter overflows."""
    steps = np.diff(ticks, prepend=ticks[0])
    if (steps < 0).sum() > max(1, 0.1 * len(steps)):
        return ticks
    return ticks + period * ((steps < 0) & (steps + period <= longest_step)).cumsum()


def _as_text(column: pl.Series) -> Array:
    return column.cast(pl.String).to_numpy().astype(str)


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
    return sunday & ((seconds + _HOUR) % 86_400 < 5 * _HOUR) & np.isin(month, (4, 10, 11))
