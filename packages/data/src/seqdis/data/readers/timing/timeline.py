"""The order of a table's rows, and what its clocks say of them."""

import numpy as np
import polars as pl
from attrs import field, frozen

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.roles import Roles
from seqdis.data.readers.timing.clocks import (
    Clocks,
    day_beside,
    in_bursts,
    keeps_ticking,
    steps_within,
)
from seqdis.data.readers.timing.pace import Ticking, steps_to
from seqdis.data.readers.timing.times import Times
from seqdis.data.readers.vocabulary import CLOCKS, FRAMES, mentions

_FEWEST_REPEATS = 10


@frozen(kw_only=True, eq=False)
class Timeline:
    """The rows by sequence and then by time.

    Attributes:
        steps: For each column that `ticking` names, the step to each row.
        used: The columns that the times come from.
        clocks: Further columns that count or tell the time.
    """

    order: Array
    ticking: Ticking
    steps: dict[str, Array] = field(factory=dict)
    times: Array | None = None
    used: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


def find_timeline(
    clocks: Clocks, roles: Roles, free: list[str], ids: Array, owners: Array, config: TableConfig
) -> Timeline:
    """`free` are the columns that have no role, and were not asked for as channels."""
    cells, lengths = clocks.cells, np.bincount(owners)
    suspects = clocks.suspects([*roles.spare, *free])
    name, day, times = roles.time, None, None
    if name:
        day = day_beside(cells, name)
        times = clocks.read(name, day)
    elif config.time != "" and (name := clocks.best(suspects, owners)):
        day, times = day_beside(cells, name), clocks.tried(name)
    order = np.lexsort((owners,) if times is None else (times.ticks, owners))
    used = tuple(filter(None, (name, day)))
    others = [one for one in suspects if one not in used and clocks.run_on(one, order, owners)]
    notices = [f"Time is read from '{name}'; --time changes that."] * bool(
        name and not config.time and plain(name) != "time"
    )
    stated = [f"The file states a rate of {cells.rate or 0:g} steps a second; --fps changes that."]
    if name is None or times is None:
        return Timeline(
            order=order,
            ticking=Ticking(stated=cells.rate),
            clocks=tuple(others),
            notices=tuple(stated if cells.rate else ()),
        )
    running = {name: times} | {one: own for one in others if (own := clocks.tried(one))}
    steps = {one: steps_to(own.ticks[order], lengths) for one, own in running.items()}
    if (steps[name] == 0).any():
        worded = [one for one in free if one not in suspects and cells.holds_words(one)]
        interleaved = roles.rivals or _take_turns(cells, worded, order, steps[name] == 0)
        if interleaved or not _stamped_in_bursts(times, steps, name, owners):
            raise _repeated(clocks, roles, name, times, order, steps[name], ids[owners])
        notices.append("Rows that share a time stamp are taken for a burst, and keep their order.")
    frames = next((one for one in steps if mentions(one, FRAMES)), name if cells.poses else None)
    timed = [
        one
        for one, own in running.items()
        if own.tick and (one == name or keeps_ticking(steps[one], own.tick))
    ]
    # Of several clocks, the finest tells the rate.
    clock = max(timed, key=lambda one: (steps[one] > 0).sum(), default=name)
    tick = running[clock].tick
    if not tick and not cells.rate and (beside := _seconds_beside_frames(steps)):
        clock, tick = beside, 1
        notices.append(f"'{clock}' is taken for seconds; --fps changes that.")
    ticking = Ticking(name, frames, clock, tick)
    if not tick and (cells.rate or not _may_be_timed(name, config)):
        ticking = Ticking(name, frames, stated=cells.rate)
        notices += stated if cells.rate else []
    return Timeline(
        order=order,
        ticking=ticking,
        steps={one: own for one, own in steps.items() if one in (name, frames, ticking.clock)},
        times=times.own if (np.diff(order) > 0).all() else times.own[order],
        used=used,
        clocks=tuple(others),
        notices=tuple(notices),
    )


def _seconds_beside_frames(steps: dict[str, Array]) -> str | None:
    """Beside frame numbers, a time that takes a fraction of 1 for a frame is in seconds."""
    if not any(mentions(name, FRAMES) for name in steps):
        return None
    times = (name for name in steps if plain(name) in ("time", "timestamp"))
    brief = (name for name in times if ((steps[name] >= 1e-3) & (steps[name] < 1)).mean() > 0.5)
    return next(brief, None)


def _may_be_timed(name: str, config: TableConfig) -> bool:
    """Whether the steps of a column without a unit say something of the rate."""
    called = mentions(name, CLOCKS) or plain(name) in ("t", plain(config.time or ""))
    return called and not mentions(name, FRAMES)


def _take_turns(cells: Cells, columns: list[str], order: Array, repeats: Array) -> bool:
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
    return bool(counted and repeats.sum() >= _FEWEST_REPEATS and (as_written >= 0).all())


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
