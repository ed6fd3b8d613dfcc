"""From text with commas, semicolons, tabs or spaces to the cells of each table in it."""

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.pass_progress import tell_progress
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.poses.deeplabcut import pose_cells
from seqdis.data.readers.text.body import LONGEST_LINE, read_body
from seqdis.data.readers.text.decoding import ENCODING_ADVICE, decoded
from seqdis.data.readers.text.heading import Heading, find_heading
from seqdis.data.readers.text.separator import is_number, split
from seqdis.data.spreadsheet_safety import unguarded

_FIRST_LINES = 200
_LONGEST_PREAMBLE = 2000
_LONGEST_FOOTER = 20
_MAX_TABLES = 200
_TOTALS = ("total", "totals", "sum")


def read_delimited(path: Path, config: TableConfig) -> dict[str, Cells]:
    with path.open("rb") as raw, decoded(raw, path, config.encoding) as file:
        return parse_delimited(file, str(path), config.min_likelihood)


def delimited_pieces(path: Path, config: TableConfig) -> Iterator[Cells]:
    """Yield the rows of a file that holds one table."""
    origin, several = str(path), InputError(f"{path} holds several tables.")
    with path.open("rb") as raw, decoded(raw, path, config.encoding) as file:
        lines, _ = first_lines(io.StringIO(), file, origin)
        heading = find_heading(lines, origin, 0)
        if heading.earlier:
            raise several
        check_size(origin, columns=heading.width)
        start = "".join(lines[heading.lines :])
        for body, text, count in read_body(
            start, file, heading, origin, heading.lines, whole=False
        ):
            cells = _under(heading, body, config.min_likelihood)
            if text:
                lines, _ = first_lines(io.StringIO(text), file, origin)
                if (following := find_heading(lines, origin, count)).written and following.numeric:
                    raise several
                cells = _above_footer(cells, lines, count)
            tell_progress("Reading", raw.tell() / path.stat().st_size)
            yield cells


def parse_delimited(file: TextIO, origin: str, min_likelihood: float) -> dict[str, Cells]:
    """Return the tables by their number. Cells are text, so that an id such as 007 stays."""
    tables = _tables(file, origin, min_likelihood, 0)
    return {str(number): cells for number, cells in enumerate(tables, start=1)}


def _tables(file: TextIO, origin: str, min_likelihood: float, skipped: int) -> list[Cells]:
    tables: list[Cells] = []
    text = ""
    while not tables or text:
        lines, text = first_lines(io.StringIO(text), file, origin)
        heading = find_heading(lines, origin, skipped)
        if tables and not (heading.written and heading.numeric):
            return [*tables[:-1], _above_footer(tables[-1], lines, skipped)]
        if heading.earlier:
            above = io.StringIO("".join(lines[: heading.earlier]))
            tables += _tables(above, origin, min_likelihood, skipped)
        check_size(origin, columns=heading.width)
        start = "".join(lines[heading.lines :]) + text
        skipped += heading.lines
        [(cells, text, skipped)] = read_body(start, file, heading, origin, skipped, whole=True)
        tables.append(_under(heading, cells, min_likelihood))
        if len(tables) > _MAX_TABLES:
            raise InputError(f"{origin} is past the limit of {_MAX_TABLES} tables in one file.")
    return tables


def _under(heading: Heading, cells: Cells, min_likelihood: float) -> Cells:
    if heading.pose_rows:
        return pose_cells(cells, list(heading.pose_rows), min_likelihood)
    return without_totals(with_names(cells, heading))


def first_lines(read: io.StringIO, file: TextIO, origin: str) -> tuple[list[str], str]:
    """Return lines that reach into the data, and what is left of the text already `read`."""
    source = iter(lambda: read.readline(LONGEST_LINE) or file.readline(LONGEST_LINE), "")
    lines = list(islice(source, _FIRST_LINES))
    marks = {tuple(min(line.count(mark), 9) for mark in "\t;") for line in lines[-_LONGEST_FOOTER:]}
    digits = all(any(map(str.isdigit, line)) for line in lines[-_LONGEST_FOOTER:])
    if len(marks) > 1 or not digits:
        lines += islice(source, _LONGEST_PREAMBLE)
    if any(len(line) == LONGEST_LINE or "\0" in line for line in lines):
        raise InputError(
            f"{origin} is not a table of text: it has a zero byte, or a line of more than "
            f"{LONGEST_LINE:,} characters. {ENCODING_ADVICE}"
        )
    # Codecs such as utf-16-le keep the byte-order mark.
    return [line.lstrip("\ufeff") for line in lines], read.read()


def _above_footer(cells: Cells, lines: list[str], skipped: int) -> Cells:
    rows = (split(line, cells.separator or ",") for line in lines)
    data = sum(len(row) > 1 and 2 * sum(map(is_number, row)) > cells.frame.width for row in rows)
    if data > 2 or len(lines) > _LONGEST_FOOTER:
        raise InputError(
            f"{cells.origin}, row {skipped + 1}: '{lines[0].strip()[:40]}' interrupts the table. "
            "Remove the row, or begin it with '# '."
        )
    return cells.noting(f"The rows from {skipped + 1} on, below the table, are skipped.")


def without_totals(cells: Cells) -> Cells:
    if cells.frame.height < 3 or not cells.frame.width:
        return cells
    first = cells.frame[:, 0]
    if (first[-1] or "").strip().lower() not in _TOTALS or (first == first[-1]).sum() > 1:
        return cells
    notice = f"Row {cells.rows[-1]}, '{first[-1]}', is taken for a sum and skipped."
    return evolve(cells, frame=cells.frame[:-1], rows=cells.rows[:-1]).noting(notice)


def with_names(cells: Cells, heading: Heading) -> Cells:
    notices = list(heading.notices)
    if not heading.names:
        notices.append("There is no header, so the columns are called x_0, x_1, …")
    if heading.below:
        rows = " and ".join(str(number) for number, _ in heading.below)
        notices.append(f"Taken for names or units, not for data: row {rows}, below the header.")
    written = heading.names or tuple(f"x_{number}" for number in range(heading.width))
    blank = [not name or name.startswith("Unnamed: ") for name in written]
    given = [f"column_{n + 1}" if blank[n] else name for n, name in enumerate(written)]
    if any(name.startswith("'") for name in given):
        given = unguarded(pl.Series(given)).to_list()
    names = unique_names(given)
    if renamed := [new for old, new in zip(given, names, strict=True) if old != new]:
        notices.append(f"Names that repeat in the header are numbered, as in '{renamed[0]}'.")
    columns = {
        name: column
        for name, column, nameless in zip(names, cells.frame, blank, strict=True)
        if not nameless or column.str.contains(r"\S").any()
    }
    return evolve(
        cells,
        frame=pl.DataFrame(columns),
        rate=heading.rate,
        units=dict(zip(names, heading.below[-1][1], strict=False)) if heading.below else {},
        unnamed=tuple(name for name, nameless in zip(names, blank, strict=True) if nameless),
        headless=not heading.names,
    ).noting(*notices)
