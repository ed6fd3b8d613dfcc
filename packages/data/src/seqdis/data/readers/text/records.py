"""Tables about the recordings, such as `--meta` and `--labels`, whose cells are mostly words.

No numbers tell where their data begins, so the header is found by the names that are looked for.
"""

import csv
import io
from collections.abc import Collection
from typing import TextIO

import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.data.column_names import plain
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.text.body import read_body
from seqdis.data.readers.text.delimited import first_lines, with_names, without_totals
from seqdis.data.readers.text.heading import Heading
from seqdis.data.readers.text.separator import SEPARATORS, SPACES, find_separator, is_number, split
from seqdis.data.readers.vocabulary import SECONDS_IN, UNIT

_TOP = 50


def parse_records(file: TextIO, origin: str, names: Collection[str]) -> Cells:
    """Read one table. A setting above its header that has one of the `names` becomes a column."""
    lines, _ = first_lines(io.StringIO(), file, origin)
    if not "".join(lines).strip():
        raise InputError(f"{origin} is empty.")

    def known(line: str, separator: str) -> int:
        return sum(is_among(cell, names) for cell in split(line, separator))

    try:
        held = [mark for mark in SEPARATORS if any(mark in line for line in lines[:_TOP])]
        marks = find_separator(lines), *(held or [SPACES])
        separator = max(marks, key=lambda mark: max(known(line, mark) for line in lines[:_TOP]))
        rows = [split(line, separator) for line in lines]
    except csv.Error as error:
        raise InputError(f"{origin} is not a table: {error}.") from error
    # The index of pandas has no name.
    filled = [1 + sum(map(bool, row[1:])) if any(row) else 0 for row in rows]
    if max(map(len, rows)) == 1:
        return _one_column([*lines, *file], origin, names)
    wide = [index for index, count in enumerate(filled) if 2 * count > max(filled)] or [0]
    main = max(wide, key=lambda index: known(lines[index], separator))
    units = rows[main + 1] if main + 1 < len(rows) else []
    has_units = {cell.strip("()[]") for cell in units} - {"", "-"} <= {*SECONDS_IN} and any(units)
    heading = Heading(
        separator=separator,
        width=max(map(len, rows[main:])) if separator != SPACES else len(rows[main]),
        lines=main + 1 + has_units,
        numeric=(),
        below=((main + 2, units),) * has_units,
    )
    heading = evolve(heading, names=tuple((rows[main] + [""] * heading.width)[: heading.width]))
    start = "".join(lines[heading.lines :])
    [(cells, _, _)] = read_body(start, file, heading, origin, heading.lines, whole=True)
    cells = without_totals(with_names(_only_data(cells, heading), heading))
    settings = {row[0]: row[1] for row in rows[:main] if row[1:] and is_among(row[0], names)}
    constant = {name: pl.lit(value) for name, value in settings.items() if name not in cells.frame}
    return evolve(cells, frame=cells.frame.with_columns(**constant))


def is_among(name: str, names: Collection[str]) -> bool:
    """Compare a name with `plain` ones, with its unit or without."""
    return plain(name) in names or plain(UNIT.sub("", name)) in names


def _only_data(cells: Cells, heading: Heading) -> Cells:
    """Drop titles, footers and the header of a second export that was pasted below."""
    first, *others = (pl.col(name).str.strip_chars().fill_null("") for name in cells.frame.columns)
    title = pl.all_horizontal(other == "" for other in others) & first.str.contains(r"^\D")
    again = pl.all_horizontal(a == b for a, b in zip((first, *others), heading.names, strict=True))
    kept = cells.frame.select(~(again | title & (heading.width > 2))).to_series().arg_true()
    if kept.is_empty():
        raise InputError(f"{cells.origin} has a header, but no rows of data.")
    return cells.only(kept)


def _one_column(lines: list[str], origin: str, names: Collection[str]) -> Cells:
    """Here a blank line is an empty cell, and a first line like the others is no header."""
    first, *others = (line.strip().strip('"') for line in lines)
    headless = not is_among(first, names) and (not first or is_number(first) or first in others)
    column = pl.Series("label" if headless else first, [first] * headless + others, pl.String)
    return Cells.typed(column.to_frame(), origin, rows_before=int(not headless))
