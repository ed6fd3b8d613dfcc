"""Tables of named stretches of time: bouts, examples, and the exports of BORIS."""

from pathlib import Path

import numpy as np
import polars as pl
from attrs import evolve, frozen

from seqdis.core import InputError
from seqdis.core.data.column_names import listed, plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.numbers import has_decimal_commas, needed_numbers, to_numbers
from seqdis.data.readers.table_files import file_cells
from seqdis.data.readers.timing.times import Times, read_times
from seqdis.data.readers.vocabulary import UNIT

_STARTS, _ENDS = (
    tuple(word + end for word in own for end in ("", "time", "frame"))
    for own in (("start", "onset", "begin", "from"), ("end", "stop", "offset", "to"))
)
_NAMES = ("name", "label", "behavior", "behaviour", "activity", "class", "state", "annotation")
_NAMES_OF_LAST_RESORT = ("trialtype", "description", "event")
_OWNERS = ("sequence", "observationid", "mediafile", "mediafilename", "mediafilepath", "source")
_OTHER_OWNERS = ("file", "filename", "video", "recording", "session", "trial", "id")
_INDIVIDUALS = ("subject", "individual", "track", "animal", "participant")
_EDGES = ("status", "behaviortype")


@frozen(kw_only=True, eq=False)
class Intervals:
    """I named stretches, with both ends included.

    Attributes:
        rows: (I,) where each begins in the table, as a spreadsheet counts.
        start: (I,) with `end`, in seconds if `in_seconds`, and else as the recording's times.
        open_ended: Whether `end` is not included: what lasts 2 seconds from 0 is over at 2.
        dated: Whether the times are dates or clock times, as seconds since 1970.
        owners: The columns that may say whose each is, (I,) text by their names.
        individuals: (I,) the animal or person, where a recording has several.
        fps: The rate of the video that was watched.
    """

    origin: str
    rows: Array
    start: Array
    end: Array
    names: Array
    in_seconds: bool
    open_ended: bool
    dated: bool
    owners: dict[str, Array]
    individuals: Array | None
    fps: float | None


def read_intervals(path: Path, encoding: str = "utf-8") -> Intervals:
    return intervals_in(evolve(file_cells(path, encoding), origin=str(path)))


def intervals_in(cells: Cells, *, named_by_policy: bool = True) -> Intervals:
    """Read a row for each interval, or a row for each start and stop."""

    def called(*usual: str) -> list[str]:
        """The likeliest first, and of those one with a unit."""
        columns = sorted(cells.frame.columns, key=lambda name: not UNIT.search(name))
        return [
            name
            for key in usual
            for name in columns
            if plain(UNIT.sub("", name)) == key and not cells.is_empty(name)
        ]

    names = called(*_NAMES, *_NAMES_OF_LAST_RESORT, *["policy"] * named_by_policy)
    starts, ends = (
        sorted(called(*own), key=lambda n: not UNIT.search(n)) for own in (_STARTS, _ENDS)
    )
    spans, moments, edges = called("duration"), called("time"), called(*_EDGES)
    if not names and "name" in cells.frame.columns:
        raise InputError(f"{cells.origin}: the column 'name' is empty in every row.")
    if not names or not ((starts and (ends or spans)) or (moments and edges)):
        raise InputError(
            f"{cells.origin} must have the columns start, end and name, and sequence if there are "
            f"several. It has {listed(cells.frame.columns)}."
        )
    owners, individuals = called(*_OWNERS, *_OTHER_OWNERS), called(*_INDIVIDUALS)[:1]
    texts = {name: cells.text(name).fill_null("") for name in (names[0], *owners, *individuals)}
    comma = has_decimal_commas(cells, [*starts[:1], *ends[:1], *spans[:1], *moments[:1]])
    first = read_times(cells, (starts or moments)[0], comma, None)
    start = _as_numbers(first)
    rows: Array = np.arange(cells.frame.height)
    if not starts:
        rows, stops = _paired(cells, edges[0], list(texts.values()), start)
        start, end = start[rows], start[stops]
    elif ends:
        end = _as_numbers(read_times(cells, ends[0], comma, None))
    else:
        length = needed_numbers(cells, spans[0], comma).fill_null(0).to_numpy() * (first.tick or 1)
        end = start + length
    if (backwards := np.flatnonzero(end < start)).size:
        raise cells.refusal(int(backwards[0]), (ends or spans)[0], "the end is before the start.")
    rates = [to_numbers(cells, name, comma, needed=False) for name in called("fps", "fps(frame/s)")]
    known = rates[0].drop_nulls().unique() if rates and rates[0] is not None else pl.Series()
    own = {name: text.to_numpy().astype(str)[rows] for name, text in texts.items()}
    return Intervals(
        origin=cells.origin,
        rows=cells.rows.to_numpy()[rows],
        start=start,
        end=end,
        names=own[names[0]],
        in_seconds=bool(first.tick) or not starts or plain(starts[0]) == "onset",
        open_ended=bool(starts and not ends),
        dated=first.own.dtype.kind in "UM",
        owners={name: own[name] for name in owners},
        individuals=own[individuals[0]] if individuals else None,
        fps=float(known[0]) if len(known) == 1 and known[0] > 0 else None,
    )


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
