"""From comma-, semicolon- or tab-separated text to cells."""

import gzip
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.deeplabcut import pose_cells
from seqdis.data.readers.heading import Heading, find_heading

_FIRST_LINES = 200
_LONGEST_LINE = 2**20
_BLOCK = 2**22
_TOTALS = ("total", "totals", "sum")


def read_delimited(path: Path, min_likelihood: float) -> Cells:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return parse_delimited(file, str(path), min_likelihood)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is cut off, or is not a gzip file: {error}.") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text: it has the byte {error.object[error.start]:#x}. "
            "Save it as 'CSV UTF-8'."
        ) from error


def parse_delimited(file: TextIO, origin: str, min_likelihood: float) -> Cells:
    """Read every cell as text, so that an id such as 007 stays what it is."""
    lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _FIRST_LINES))
    if any(len(line) == _LONGEST_LINE or "\0" in line for line in lines):
        raise InputError(
            f"{origin} is not a table of UTF-8 text: it has a zero byte, or a line of more than "
            f"{_LONGEST_LINE:,} characters."
        )
    heading = find_heading(lines, origin)
    check_size(origin, columns=heading.width)
    cells = _body("".join(lines[heading.lines :]), file, heading, origin)
    if cells.frame.is_empty():
        raise InputError(f"{origin} has a header, but no rows of data.")
    if len(heading.header) > 1:
        return pose_cells(cells, heading.header, min_likelihood)
    return _without_totals(_named(cells, heading))


def _without_totals(cells: Cells) -> Cells:
    if cells.frame.height < 3 or not cells.frame.width:
        return cells
    first = cells.frame[:, 0]
    if (first[-1] or "").strip().lower() not in _TOTALS or (first == first[-1]).sum() > 1:
        return cells
    notice = f"Row {cells.rows[-1]}, '{first[-1]}', is taken for a sum and skipped."
    return evolve(
        cells, frame=cells.frame[:-1], rows=cells.rows[:-1], notices=(*cells.notices, notice)
    )


def _blocks(start: str, rest: TextIO) -> Iterator[str]:
    """Yield the text in whole rows, so that only a part of it is in memory beside its cells."""
    while block := start + rest.read(_BLOCK) + rest.readline(_LONGEST_LINE):
        lines, quotes, start = [block], block.count('"'), ""
        while quotes % 2 and (line := rest.readline()):
            lines.append(line)
            quotes += line.count('"')
        yield "".join(lines)


def _parsed(block: str, heading: Heading, origin: str, rows_before: int) -> pl.DataFrame:
    # One more column than the header has shows the rows that are too long.
    numbers = heading.separator.join(map(str, range(heading.width + 1)))
    try:
        return pl.read_csv(
            f"{numbers}\n{block}".encode(),
            separator=heading.separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        lines = enumerate(block.split("\n"), start=rows_before + 1)
        if row := next((number for number, line in lines if line.count('"') % 2), None):
            raise InputError(f"{origin}, row {row}: a quotation mark is not closed.") from error
        raise InputError(f"{origin} is not a table: {str(error).splitlines()[0]}") from error


def _body(start: str, rest: TextIO, heading: Heading, origin: str) -> Cells:
    parts, count, size = [_parsed("", heading, origin, 0)], 0, 0
    for block in _blocks(start, rest):
        size += len(block)
        check_size(origin, size=size, rows=count + block.count("\n"), columns=heading.width)
        parts.append(_parsed(block, heading, origin, heading.lines + count))
        count += parts[-1].height
    frame = pl.concat(parts, rechunk=False)
    written = frame.select(pl.any_horizontal(pl.all().str.contains(r"\S"))).to_series()
    kept = written.fill_null(False)
    frame = frame if kept.all() else frame.filter(kept)
    rows = kept.arg_true() + heading.lines + 1
    if (surplus := frame[:, -1].str.contains(r"\S").arg_true()).len():
        raise InputError(
            f"{origin}, row {rows[surplus[0]]}: there are more cells than the {heading.width} of "
            f"the header. Put a cell that holds '{heading.separator}' in quotation marks."
        )
    return Cells(frame=frame[:, :-1], rows=rows, origin=origin, separator=heading.separator)


def _named(cells: Cells, heading: Heading) -> Cells:
    notices = []
    if not heading.header:
        notices.append("There is no header, so the columns are called x_0, x_1, …")
    if heading.units:
        notices.append(f"Row {heading.units}, below the header, is taken for units and skipped.")
    names = heading.header[0] if heading.header else [f"x_{n}" for n in range(heading.width)]
    columns = {}
    for number, (name, column) in enumerate(zip(names, cells.frame, strict=True), start=1):
        if name and not name.startswith("Unnamed: "):
            columns[name] = column
        elif column.str.contains(r"\S").any():
            notices.append(f"Column {number} has no name, and is left out.")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{cells.origin}: the header has two columns called '{repeated[0]}'.")
    return evolve(cells, frame=pl.DataFrame(columns), notices=tuple(notices))
