"""`segment --live`: rows of CSV in, and their policies out, one by one."""

import csv
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple, TextIO

import polars as pl

from seqdis.core import InputError, Run, Segments
from seqdis.core.data.column_names import find, matched, plain
from seqdis.core.storage.folder import RunFolder
from seqdis.data.spreadsheet_safety import guarded

_ORIGIN = "Standard input"
_EMPTY = {"", "na", "n/a", "null", "none"}
_LIKELIHOODS = ("likelihood", "score", "confidence")


class Row(NamedTuple):
    sequence: str
    time: str | None
    values: list[float]


def label_rows(
    run: Run, lag: int | None, lines: Iterable[str], out: TextIO, tell: Callable[[str], None]
) -> None:
    """Where `sequence` changes, a new recording begins. `tell` hears of malformed rows."""
    if run.description.kind != "series":
        raise InputError("--live reads rows of a table. Push video from Python, with run.live().")
    rows = _rows(run, _cells(lines), tell)
    writer, header = csv.writer(out, lineterminator="\n"), list(run.live(lag).close().columns())
    waiting: deque[Row] = deque()

    def write(found: Segments) -> None:
        if not len(found.policy):
            return
        told, columns = [waiting.popleft() for _ in found.policy], found.columns()
        cells = {name: columns[name].astype(str).tolist() for name in header}
        cells["sequence"] = [row.sequence for row in told]
        if told[0].time is not None:
            cells["time"] = [row.time for row in told]
        cells["filled"] = [text.lower() for text in cells["filled"]]
        for name in {"sequence", "time", "name"} & set(cells):
            cells[name] = guarded(pl.Series(cells[name], dtype=pl.String)).to_list()
        writer.writerows(zip(*cells.values(), strict=True))
        out.flush()

    writer.writerow(header)
    out.flush()
    for _, recording in groupby(rows, key=lambda row: row.sequence):
        live = run.live(lag)
        for row in recording:
            waiting.append(row)
            write(live.push([row.values]))
        write(live.close())


def _cells(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Parse each line by itself, so that a stray quotation mark cannot swallow those after it."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, next(csv.reader([line]))
            except csv.Error:
                yield number, []


def _rows(
    run: Run, table: Iterator[tuple[int, list[str]]], tell: Callable[[str], None]
) -> Iterator[Row]:
    """Read the header at once, so that it is refused before anything is written."""
    header, trained = _header(table), RunFolder(run.path).read_config()
    sequence, time, label = (
        find(str(trained.get(f"data.{role}")), header) or find(role, header)
        for role in ("sequence", "time", "label")
    )
    layout = run.description.layout
    channels = [name for name in header if name not in (sequence, time, label)]
    if layout.columns:
        channels = matched(layout.columns, header, _ORIGIN)
    elif len(channels) != layout.shape[0]:
        raise InputError(
            f"{_ORIGIN} has {len(channels)} columns of values, but the run takes {layout.shape[0]}."
        )
    least = float(trained.get("data.min_likelihood", 0)) if run.description.body else 0
    scores = [_likelihood_of(name, header) if least else None for name in channels]

    def parsed() -> Iterator[Row]:
        current = "0"
        for number, cells in table:
            named = dict(zip(header, cells, strict=False))
            try:
                if len(cells) != len(header):
                    raise ValueError(f"it has {len(cells)} cells, and the header {len(header)}")
                current = named[sequence] if sequence else current
                values = [
                    math.nan if score and _number(named[score]) < least else _number(named[name])
                    for name, score in zip(channels, scores, strict=True)
                ]
            except ValueError as error:
                tell(f"Line {number:,} counts as missing: {error}.")
                values = [math.nan] * len(channels)
            yield Row(current, named.get(time, "") if time else None, values)

    return parsed()


def _header(table: Iterator[tuple[int, list[str]]]) -> list[str]:
    def line() -> list[str]:
        if (first := next(table, None)) is None:
            raise InputError(f"{_ORIGIN} ended before its header did.")
        return first[1]

    if (header := line())[:1] != ["scorer"]:
        return header
    # DeepLabCut names the parts and the axes in two further rows.
    return ["time", *(f"{part}_{axis}" for part, axis in zip(line()[1:], line()[1:], strict=False))]


def _likelihood_of(coordinate: str, header: list[str]) -> str | None:
    names = (find(plain(coordinate)[:-1] + word, header) for word in _LIKELIHOODS)
    return next(filter(None, names), None)


def _number(text: str) -> float:
    return math.nan if text.strip().lower() in _EMPTY else float(text)
