"""Tables of named stretches of time: bouts, examples, BORIS's exports and labels by frame."""

from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl
from attrs import evolve, frozen

from seqdis.core import InputError
from seqdis.core.data.column_names import listed, plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.numbers import has_decimal_commas, needed_numbers
from seqdis.data.readers.table_files import file_records
from seqdis.data.readers.timing.times import Times, hours_set_back, read_times
from seqdis.data.readers.vocabulary import FRAMES, UNIT, mentions, seconds_in

_STARTS, _ENDS = (
    tuple(word + end for word in own for end in ("", "time", "frame"))
    for own in (("start", "onset", "begin", "from"), ("end", "stop", "offset", "to"))
)
_MOMENTS = ("time", "timestamp", "datetime", "seconds", "eventtime", "t")
_FRAMES = (*sorted(FRAMES), "frameindex", "frameid", "index", "sample", "step")
_NAMES = ("name", "label", "behavior", "behaviour", "activity", "class", "state", "annotation")
_NAMES_OF_LAST_RESORT = (
    "labels",
    "trialtype",
    "description",
    "event",
    "eventname",
    "stimulus",
    "code",
)
_OWNERS = (
    *("sequence", "observationid", "mediafile", "mediafilename", "mediafilepath", "source"),
    *("file", "filename", "video", "recording", "session", "trial", "id"),
)
_INDIVIDUALS = ("subject", "individual", "track", "animal", "participant")
_EDGES = ("status", "behaviortype")
COLUMNS = frozenset((*_STARTS, *_ENDS, *_MOMENTS, *_FRAMES, *_NAMES, *_OWNERS, "timeoffset"))
_ON = ("1", "1.0", "1,0", "true")
# DeepEthogram writes -1 for a frame that nobody has looked at.
_OFF = ("0", "0.0", "0,0", "false", "-1", "-1.0", "", "na", "nan")
_ALSO_NAMES = ("activity", "event")


@frozen(kw_only=True, eq=False)
class Intervals:
    """I named stretches, with both ends included.

    Attributes:
        rows: (I,) where each begins in the table, as a spreadsheet counts.
        start: (I,) with `end`, in the `unit`.
        unit: "own" is the recording's times.
        open_ended: Whether `end` is not included: what lasts 2 seconds from 0 is over at 2.
        dated: Whether the times are dates or clock times, as seconds since 1970.
        runs_on: Whether they count on where the clock is set back.
        by_step: Whether the table has a row for each step.
        counts: (I,) how many rows its recording has in such a table, if that has no times.
        owners: The columns that may say whose each is, (I,) text by their names.
        individuals: (I,) the animal or person, or "" for all of the recording.
        fps: (I,) the rate of the video that was watched, or NaN.
        offsets: (I,) the seconds that BORIS added to the times.
        durations: (I,) the lengths of the videos, as BORIS lists them.
    """

    origin: str
    rows: Array
    start: Array
    end: Array
    names: Array
    unit: Literal["seconds", "frames", "own"]
    open_ended: bool
    dated: bool
    runs_on: bool
    by_step: bool
    counts: Array | None
    owners: dict[str, Array]
    individuals: Array
    fps: Array
    offsets: Array
    durations: Array | None

    def only(self, chosen: Array) -> Self:
        arrays = ("rows", "start", "end", "names", "individuals", "fps", "offsets")
        return evolve(
            self,
            **{name: getattr(self, name)[chosen] for name in arrays},
            counts=None if self.counts is None else self.counts[chosen],
            durations=None if self.durations is None else self.durations[chosen],
            owners={name: column[chosen] for name, column in self.owners.items()},
        )


class _Columns(NamedTuple):
    """The columns that could have each role, the likeliest first."""

    named: list[str]
    starts: list[str]
    ends: list[str]
    spans: list[str]
    moments: list[str]
    edges: list[str]

    @classmethod
    def of(cls, cells: Cells, named_by_policy: bool) -> Self:
        named = _called(cells, *_NAMES, *_NAMES_OF_LAST_RESORT, *["policy"] * named_by_policy)
        if not named and "name" in cells.frame.columns:
            raise InputError(f"{cells.origin}: the column 'name' is empty in every row.")
        starts, ends = (
            sorted(_called(cells, *own), key=lambda name: not UNIT.search(name))
            for own in (_STARTS, _ENDS)
        )
        spans, moments = _called(cells, "duration"), _called(cells, *_MOMENTS, *_FRAMES)
        flags = all(one_hot(cells, name) is not None for name in (*starts, *ends))
        if flags and not spans and (moments or not named):
            # Here "start" and "stop" are behaviours.
            starts, ends = [], []
        return cls(named, starts, ends, spans, moments, _called(cells, *_EDGES))


def read_intervals(path: Path, encoding: str = "utf-8") -> Intervals:
    return intervals_in(file_records(path, encoding, COLUMNS))


def intervals_in(cells: Cells, *, named_by_policy: bool = True, onsets: bool = False) -> Intervals:
    """Read a row for each interval, for each start and stop, or for each step.

    With `onsets`, each row that is not a stop is an event of no length, and needs no name.
    """
    cells = _without_seconds_of_bouts(cells)
    named, starts, ends, spans, moments, edges = _Columns.of(cells, named_by_policy)
    owners, individuals = _called(cells, *_OWNERS), _called(cells, *_INDIVIDUALS)[:1]
    whose = [cells.text(name).fill_null("") for name in (*owners, *individuals)]
    comma = has_decimal_commas(cells, [*starts[:1], *ends[:1], *spans[:1], *moments[:1]])
    paired = bool(named and moments and edges and not starts)
    if onsets and not (starts or moments):
        known = listed(cells.frame.columns)
        raise InputError(f"{cells.origin} must have a column time or start. It has {known}.")
    by_step = not (paired or starts or ends or onsets)
    # A frame's number is exact, where its time is rounded.
    clock = (*starts, *(_called(cells, *_FRAMES) if by_step else ()), *moments, "")[0]
    groups = _groups(whose, cells.frame.height)
    first = read_times(cells, clock, comma, None) if clock else _row_numbers(groups)
    start = _as_numbers(first)
    rows: Array = np.arange(cells.frame.height)
    names, dated = _texts(cells, named[:1]), first.own.dtype.kind in "UM"
    # The order of the rows tells the two passes of an hour that a local clock repeats.
    hours: Array = np.zeros(1, int)
    if onsets:
        rows = rows[np.char.lower(_texts(cells, edges[:1])) != "stop"]
        names, end = names[rows], start[rows]
    elif paired:
        # An event may stop in the next video of its observation.
        keys = [own for own in whose if not mentions(own.name, frozenset({"media"}))]
        keys = keys if _called(cells, "observationid") else whose
        rows, stops = _paired(cells, edges[0], [pl.Series(names), *keys], start)
        names, end = names[rows], start[stops]
    elif named and starts and ends:
        end = _as_numbers(read_times(cells, ends[0], comma, None))
        if dated:
            hours = hours_set_back(np.c_[start, end].ravel(), groups.repeat(2), steady=False)
            start, end = start + 3600 * hours[::2], end + 3600 * hours[1::2]
    elif named and starts and spans:
        length = needed_numbers(cells, spans[0], comma).fill_null(0).to_numpy()
        end = start + length * (first.tick or 1)
    else:
        if dated:
            start = start + 3600 * (hours := hours_set_back(start, groups))
        taken = (*moments, *owners, *individuals, *cells.unnamed)
        columns = name_columns(cells, named, [n for n in cells.frame.columns if n not in taken])
        if not (by_step and columns) or (runs := runs_of(columns, start, groups)) is None:
            raise InputError(
                f"{cells.origin} must have the columns start, end and name, or one row for each "
                "frame with its name or a 0 or 1 for each name, and sequence if there are several. "
                f"It has {listed(cells.frame.columns)}."
            )
        rows, end, names = runs
    if (backwards := np.flatnonzero(end < start[rows])).size:
        raise cells.refusal(int(backwards[0]), (ends or spans)[0], "the end is before the start.")
    seconds = first.tick or plain(clock) == "onset" or (paired and not mentions(clock, FRAMES))
    frames = not clock or mentions(clock, FRAMES) or plain(clock) in _FRAMES
    subjects = _texts(cells, individuals)[rows]
    durations = _called(cells, "mediaduration")
    fps = _numbers(cells, _called(cells, "fps", "fps(frame/s)"))
    if by_step and frames and clock and moments[0] != clock:
        fps = np.full(len(fps), _frames_per_second(cells, start, moments[0], groups))
    return Intervals(
        origin=cells.origin,
        rows=cells.rows.to_numpy()[rows],
        start=start[rows],
        end=end,
        names=names,
        unit="seconds" if seconds else "frames" if frames else "own",
        open_ended=not (paired or ends),
        dated=dated,
        runs_on=bool(hours.any()),
        by_step=by_step,
        counts=None if clock else np.bincount(groups)[groups[rows]],
        owners={name: _texts(cells, [name])[rows] for name in owners},
        individuals=np.where(subjects == "No focal subject", "", subjects),
        fps=fps[rows],
        offsets=np.nan_to_num(_numbers(cells, _called(cells, "timeoffset")))[rows],
        durations=_texts(cells, durations)[rows] if durations else None,
    )


def _without_seconds_of_bouts(cells: Cells) -> Cells:
    """`segment --bouts` gives each bout's times twice. An edit of the unread pair is not lost."""
    if not {"start", "end", "start_s", "end_s"} <= {*cells.frame.columns}:
        return cells
    if {"seconds", "duration"} <= {*cells.frame.columns}:
        start, end, seconds, rows = (
            _numbers(cells, [name]) for name in ("start_s", "end_s", "seconds", "duration")
        )
        changed = np.abs(end - start - seconds) > seconds * np.maximum(0.1, 5 / rows.clip(1))
        for row in np.flatnonzero(changed)[:1].tolist():
            raise cells.refusal(
                row,
                "start_s",
                "start_s or end_s was changed, but start and end are read. Correct those, and "
                "delete the columns start_s and end_s.",
            )
    return evolve(cells, frame=cells.frame.drop("start_s", "end_s"))


def _called(cells: Cells, *usual: str) -> list[str]:
    """Return the likeliest first, and of those one with a unit."""
    columns = sorted(cells.frame.columns, key=lambda name: not UNIT.search(name))
    return [
        name
        for key in usual
        for name in columns
        if plain(UNIT.sub("", name)) == key and not cells.is_empty(name)
    ]


def _texts(cells: Cells, columns: list[str]) -> Array:
    """Return the first of the columns, or empty cells."""
    if not columns:
        return np.full(cells.frame.height, "")
    return cells.text(columns[0]).fill_null("").to_numpy().astype(str)


def _numbers(cells: Cells, columns: list[str]) -> Array:
    """Of a cell that lists one number for each video, take the first."""
    text = pl.Series(_texts(cells, columns)).str.replace("[;|].*", "")
    return text.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()


def _frames_per_second(cells: Cells, frames: Array, column: str, groups: Array) -> float:
    """Return the rate by a column of seconds beside the frames, or NaN."""
    times = _numbers(cells, [column])[groups == groups[0]] * (seconds_in(column) or 1)
    rate = np.ptp(frames[groups == groups[0]]) / (np.ptp(times) or np.nan)
    return float(rate if seconds_in(column) or rate > 1 else np.nan)


def _groups(columns: list[pl.Series], rows: int) -> Array:
    """Number the distinct rows of these columns."""
    if not columns:
        return np.zeros(rows, int)
    return pl.DataFrame(columns).to_struct().rank("dense").to_numpy().astype(int)


def _row_numbers(groups: Array) -> Times:
    numbers = pl.DataFrame({"of": groups}).select(pl.int_range(pl.len()).over("of"))[:, 0]
    return Times(own=numbers.to_numpy(), ticks=numbers.to_numpy())


def _as_numbers(times: Times) -> Array:
    return times.ticks * times.tick if times.tick else times.ticks


def _paired(cells: Cells, column: str, keys: list[pl.Series], times: Array) -> tuple[Array, Array]:
    """Return the row of each START, and that of its STOP. An event without length has neither."""
    edges = cells.text(column).fill_null("").str.to_lowercase().to_list()
    running: dict[tuple[str, ...], int] = {}
    pairs = []
    for row in np.argsort(times, kind="stable").tolist():
        key = tuple(own[row] for own in keys)
        if edges[row] == "stop" and key in running:
            pairs.append((running.pop(key), row))
        elif edges[row] == "start" and key not in running:
            running[key] = row
        elif edges[row] != "point":
            raise cells.refusal(row, column, f"'{key[0]}' needs START and STOP in turn, or POINT.")
    for key, row in running.items():
        raise cells.refusal(row, column, f"'{key[0]}' starts, but never stops.")
    starts, stops = np.array(pairs, dtype=int).reshape(-1, 2).T
    return starts, stops


class Runs(NamedTuple):
    """Stretches of one name: the first row of each, and the time at which the next row is due."""

    rows: Array
    end: Array
    names: Array


def one_hot(cells: Cells, column: str) -> Array | None:
    """Return where a column of 0 and 1 is set, or None for any other column."""
    flags = cells.text(column).fill_null("").str.to_lowercase()
    # BORIS counts a point event that happens twice within a row.
    twice = flags.str.contains("^[2-9]$")
    on = flags.is_in(_ON) | twice
    return on.to_numpy() if (on | flags.is_in(_OFF)).all() and 20 * twice.sum() <= len(on) else None


def name_columns(cells: Cells, named: list[str], others: list[str]) -> list[Array]:
    """Return the name of each row, or "": once, or once for each one-hot column."""
    hot = {name: on for name in others if (on := one_hot(cells, name)) is not None}
    # A behaviour may be called "activity", as a column of names is.
    named = [name for name in named if not (plain(name) in _ALSO_NAMES and {name} < set(hot))]
    if hot and not named:
        return [np.where(on, name, "") for name, on in hot.items()]
    columns = named[:1] or others * (len(others) == 1)
    texts = (cells.text(name).fill_null("").replace(["NA", "NaN", "nan"], "") for name in columns)
    return [text.to_numpy().astype(str) for text in texts]


def runs_of(columns: list[Array], times: Array, owners: Array) -> Runs | None:
    """Return None if the rows come at uneven steps: then they are events, and not frames."""
    order = np.lexsort((times, owners))
    steps = np.where(np.diff(owners[order]) == 0, np.diff(times[order]), np.nan)
    if not (steps > 0).any():
        return None
    usual = pl.DataFrame({"step": np.r_[steps, np.nan], "of": owners[order]}, nan_to_null=True)
    step = usual.select(pl.col("step").median().over("of").fill_null(0)).to_series().to_numpy()
    follows = np.r_[np.abs(steps - step[:-1]) <= step[:-1] / 2, False]
    if follows.sum() < 0.8 * np.isfinite(steps).sum() or (steps == 0).any():
        return None
    due = times[order] + np.where(follows, np.r_[steps, 0], step)
    parts = []
    for names in (column[order] for column in columns):
        lasts = np.flatnonzero(~follows | (names != np.roll(names, -1)))
        firsts = np.r_[0, lasts[:-1] + 1]
        named = names[firsts] != ""
        parts.append((order[firsts[named]], due[lasts[named]], names[firsts[named]]))
    return Runs(*map(np.concatenate, zip(*parts, strict=True)))
