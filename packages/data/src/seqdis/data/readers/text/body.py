"""The rows of a text table, up to where it ends."""

import re
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import polars as pl

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import MISSING, PIECE_CELLS, Cells, check_size
from seqdis.data.readers.text.heading import Heading
from seqdis.data.readers.text.separator import SPACES

LONGEST_LINE = 2**20
_BLOCK = 2**21
_NUMBER = r"^\s*[+\-−]?[.,]?\d"
_COMMENT = r"^\s*(#|%|//)(\s|$)"


def read_body(
    start: str, rest: TextIO, heading: Heading, origin: str, rows_before: int, *, whole: bool
) -> Iterator[tuple[Cells, str, int]]:
    """Yield the cells, `whole` or in pieces.

    With them come the text that was read past the table's end, and how many rows precede that.
    """
    parts: list[pl.DataFrame] = []
    numbers: list[Array] = []
    count, size, after_blank, following = rows_before, 0, False, ""
    guarded = commas = False

    def taken(blocks: int) -> Cells:
        frame = pl.concat(parts[:blocks], rechunk=False)
        rows = pl.Series(np.concatenate(numbers[:blocks]))
        del parts[:blocks], numbers[:blocks]
        if (surplus := frame[:, -1].str.contains(r"\S").arg_true()).len():
            raise InputError(
                f"{origin}, row {rows[surplus[0]]}: there are more cells than the {heading.width} "
                f"of the header. Put a cell that holds '{heading.separator}' in quotation marks."
            )
        return Cells(
            frame=frame[:, :-1],
            rows=rows,
            origin=origin,
            separator=heading.separator,
            guarded=guarded,
            commas=commas,
        )

    for block in _blocks(start, rest):
        guarded |= "'" in block
        commas |= ('"' if heading.separator == "," else ",") in block
        size += len(block)
        if whole:
            check_size(origin, size=size, rows=count + block.count("\n"), columns=heading.width)
        part = _parsed(block, heading, origin, count)
        blank, end = _blank_rows_and_end(part, heading, after_blank)
        kept = np.delete(np.arange(end), blank[blank < end])
        parts.append(part if len(kept) == part.height else part[kept])
        numbers.append(kept + count + 1)
        count, after_blank = count + end, end - 1 in blank
        if end < part.height:
            following = _past_rows(block, end)
            break
        # Half stays behind, so that the last piece is not too short to judge.
        half = len(parts) // 2
        sizes = (sum(map(len, own)) * heading.width for own in (parts[:half], parts[half:]))
        if not whole and min(sizes) >= PIECE_CELLS:
            yield taken(half), "", count
    if not any(map(len, parts)):
        raise InputError(f"{origin} has a header, but no rows of data.")
    yield taken(len(parts)), following, count


def _blocks(start: str, rest: TextIO) -> Iterator[str]:
    """Yield the text in whole rows, so that only a part of it is in memory beside its cells."""
    while block := start + rest.read(_BLOCK) + rest.readline(LONGEST_LINE):
        lines, quotes, start = [block], block.count('"'), ""
        while quotes % 2 and len(lines) < LONGEST_LINE and (line := rest.readline(LONGEST_LINE)):
            lines.append(line)
            quotes += line.count('"')
        yield "".join(lines)


def _parsed(block: str, heading: Heading, origin: str, rows_before: int) -> pl.DataFrame:
    if heading.separator == SPACES:
        block = "\n".join(" ".join(line.split()) for line in block.split("\n"))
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


def _blank_rows_and_end(
    part: pl.DataFrame, heading: Heading, after_blank: bool
) -> tuple[Array, int]:
    """A table ends at a title, at words below a blank row, and at its own header again."""
    numeric = [str(column) for column in heading.numeric]
    # Most rows are cleared by their first number.
    if numeric and part[numeric[0]].str.contains(_NUMBER).sum() == part.height:
        return np.empty(0, int), part.height
    rows = part.with_row_index("row")
    for columns in (numeric[:1], numeric[1:]):
        if columns and rows.height:
            rows = rows.filter(
                ~pl.any_horizontal(pl.col(columns).str.contains(_NUMBER).fill_null(False))
            )
    if rows.is_empty():
        return np.empty(0, int), part.height
    rows = rows.with_columns(pl.exclude("row").str.strip_chars().fill_null(""))
    alone = pl.all_horizontal(pl.exclude("row", "0") == "")
    opening = pl.col("0")
    blank = rows.filter(alone & (opening == "") | opening.str.contains(_COMMENT) & alone)["row"]
    if not numeric:
        return blank.to_numpy(), part.height
    worded = pl.any_horizontal(~pl.col(numeric).str.to_lowercase().is_in(MISSING))
    parted = (pl.col("row") - 1).is_in(blank.implode()) | ((pl.col("row") == 0) & after_blank)
    again = pl.all_horizontal(
        bool(heading.written), *(pl.col(str(n)) == name for n, name in enumerate(heading.written))
    )
    title = alone & (worded | parted) & (heading.width > 1)
    ends = rows.filter(~pl.col("row").is_in(blank.implode()), title | (worded & parted) | again)
    return blank.to_numpy(), ends["row"][0] if ends.height else part.height


def _past_rows(block: str, rows: int) -> str:
    """A row may span lines inside quotation marks."""
    quotes = 0
    for line in re.finditer(r"[^\n]*\n?", block):
        if not rows:
            return block[line.start() :]
        quotes += line[0].count('"')
        rows -= quotes % 2 == 0
    return ""
