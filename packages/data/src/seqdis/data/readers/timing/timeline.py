"""The order of a table's rows, and what its clocks say of them."""

import numpy as np
import polars as pl
from attrs import evolve, field, frozen

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.roles import Roles
from seqdis.data.readers.timing.clocks import (
    Clocks,
    advances_steadily,
    day_beside,
    in_bursts,
    steps_within,
)
from seqdis.data.readers.timing.rates import TimeColumns, steps_to
from seqdis.data.readers.timing.times import Times
from seqdis.data.readers.vocabulary import CLOCKS, FRAMES, UNIT, mentions

_MIN_REPEATS = 10
# Dates as Excel and MATLAB count them, where their steps are not round.
_SERIAL_DAYS = 30_000, 800_000
_CALENDAR = frozenset({"date", "year", "years", "month", "months", "week", "weeks", "day"})


@frozen(kw_only=True, eq=False)
class Timeline:
    """The rows by sequence and then by time.

    Attributes:
        steps: For each column that `time_columns` names, the step to each row.
        used: The columns that the times come from.
        clocks: Further columns that count or tell the time.
    """

    order: Array
    time_columns: TimeColumns
    steps: dict[str, Array] = field(factory=dict)
    times: Array | None = None
    used: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


def find_timeline(
    clocks: Clocks, roles: Roles, free: list[str], ids: Array, config: TableConfig
) -> Timeline:
    """`free` are the columns that have no role, and were not asked for as channels."""
    cells, owners, lengths = clocks.cells, clocks.owners, np.bincount(clocks.owners)
    candidates = clocks.candidates([*roles.unused, *free])
    name, day, times = roles.time, None, None
    if name:
        day = day_beside(cells, name)
        times = clocks.read(name, day)
    elif config.time != "" and (name := clocks.best(candidates)):
        day, times = day_beside(cells, name), clocks.tried(name)
    order = np.lexsort((owners,) if times is None else (times.ticks, owners))
    used = tuple(filter(None, (name, day)))
    others = [one for one in candidates if one not in used and clocks.is_increasing(one, order)]
    notices = [f"Time is read from '{name}'; --time changes that."] * bool(
        name and not config.time and plain(UNIT.sub("", name)) != "time"
    )
    stated = [f"The file states a rate of {cells.rate or 0:g} steps a second; --fps changes that."]
    if name is None or times is None:
        return Timeline(
            order=order,
            time_columns=TimeColumns(stated=cells.rate),
            clocks=tuple(others),
            notices=tuple(stated if cells.rate else ()),
        )
    if times.set_back is not None:
        notices.append(
            f"The clock is set back an hour at row {cells.rows[times.set_back]}. "
            "Rows keep their order, and time runs on."
        )
    running = {name: times} | {one: own for one in others if (own := clocks.tried(one))}
    steps = {one: steps_to(own.ticks[order], lengths) for one, own in running.items()}
    timers = (one for one in running if _looks_like_seconds(one, running[one], steps[one], config))
    assumed = None if cells.rate else next(timers, None)
    if (steps[name] == 0).any():
        worded = [one for one in free if one not in candidates and cells.holds_words(one)]
        interleaved = roles.ambiguous or _interleaved(cells, worded, order, steps[name] == 0)
        if interleaved or not _stamped_in_bursts(
            evolve(times, tick=1) if assumed == name else times, steps, name, owners
        ):
            raise _repeated(clocks, roles, name, times, order, steps[name], ids[owners])
        notices.append("Rows that share a time stamp are taken for a burst, and keep their order.")
    frames = next((one for one in steps if mentions(one, FRAMES)), name if cells.poses else None)
    timed = [
        one
        for one, own in running.items()
        if own.tick and (one == name or advances_steadily(steps[one], own.tick))
    ]
    # Of several clocks, the finest tells the rate. Dates are surer than a unit in a name.
    clock = max(
        timed,
        key=lambda one: ((steps[one] > 0).sum(), running[one].own.dtype.kind in "UM"),
        default=assumed or name,
    )
    tick = running[clock].tick or (1 if assumed else None)
    time_columns = TimeColumns(name, frames, clock, tick, assumed=bool(assumed and not timed))
    if not tick and (cells.rate or not _may_be_timed(name, config)):
        time_columns = TimeColumns(name, frames, stated=cells.rate)
        notices += stated if cells.rate else []
    return Timeline(
        order=order,
        time_columns=time_columns,
        steps={one: own for one, own in steps.items() if one in (name, frames, time_columns.clock)},
        times=times.own if (np.diff(order) > 0).all() else times.own[order],
        used=used,
        clocks=tuple(others),
        notices=tuple(notices),
    )


def _looks_like_seconds(name: str, times: Times, steps: Array, config: TableConfig) -> bool:
    """Times in steps of a fraction of 1 are seconds, unless they could be days or years."""
    if times.tick or not _may_be_timed(name, config) or mentions(name, _CALENDAR):
        return False
    shortest = 1e-3 if _SERIAL_DAYS[0] < times.ticks.min() < _SERIAL_DAYS[1] else 1e-6
    moves = steps[steps > 0]
    return bool(moves.size and shortest <= np.median(moves) < 1 - 1e-6)


def _may_be_timed(name: str, config: TableConfig) -> bool:
    """Whether the steps of a column without a unit say something of the rate."""
    called = mentions(name, CLOCKS) or plain(name) in ("t", plain(config.time or ""))
    return called and not mentions(name, FRAMES)


def _interleaved(cells: Cells, columns: list[str], order: Array, repeats: Array) -> bool:
    """Whether rows of one time are mostly of different things, such as devices or sensors."""
    texts = [name for name in columns if cells.frame[name].dtype == pl.String]
    runs = (cells.frame[name].gather(order).rle_id().to_numpy() for name in texts)
    return any((np.diff(own, prepend=0) > 0)[repeats].mean() > 0.3 for own in runs)


def _stamped_in_bursts(times: Times, steps: dict[str, Array], name: str, owners: Array) -> bool:
    """Repeats are no fault if they are the rule, or if a counter tells such rows apart."""
    as_written = steps_within(times.ticks, np.argsort(owners, kind="stable"), owners)
    if times.tick and in_bursts(as_written):
        return True
    repeats = steps[name] == 0
    counted = any(own[repeats].all() for own in steps.values())
    return bool(counted and repeats.sum() >= _MIN_REPEATS and (as_written >= 0).all())


def _repeated(
    clocks: Clocks, roles: Roles, name: str, times: Times, order: Array, steps: Array, ids: Array
) -> InputError:
    row = int(np.argmax(steps == 0))
    advice = (
        f" in sequence '{ids[order[row]]}'. Remove one, or if more "
        "columns tell sequences apart, name them all: --sequence A,B."
        if roles.sequence
        else ". Remove one, or name the column that tells sequences apart with --sequence."
    )
    earlier = clocks.cells.rows[int(order[row - 1])]
    cause = f"the time {times.own[order[row]]} repeats that of row {earlier}"
    return clocks.cells.refusal(
        int(order[row]), name, f"{cause}{advice} --time '' keeps the order of the rows."
    )
