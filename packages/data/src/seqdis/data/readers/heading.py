"""Finding the separator and the header in the first lines of a text table."""

import csv
import re
from collections import Counter

from attrs import frozen

from seqdis.core import InputError
from seqdis.core.data.column_names import plain
from seqdis.data.readers.cells import MISSING

# A comma comes last, for it may be a decimal mark between other separators.
_SEPARATORS = "\t;|,"
_STARTS_AS_NUMBER = re.compile(r"[+\-−]?[.,]?\d[\d.,:/+\-\sTZeE]*")
_ROLES = ("sequence", "time")
_POSE_ROWS = ("scorer", "individuals", "bodyparts", "coords")


@frozen(kw_only=True)
class Heading:
    """What stands above the data.

    Attributes:
        header: One row of names, the rows of a DeepLabCut file, or none.
        lines: How many lines come before the first row of data.
        units: The number of a row that was skipped between the header and the data.
    """

    separator: str
    header: list[list[str]]
    width: int
    lines: int
    units: int | None = None


def find_heading(lines: list[str], origin: str) -> Heading:
    """Look past titles and comments for the row that names the columns."""
    if not "".join(lines).strip():
        raise InputError(f"{origin} is empty.")
    try:
        separator = _separator(lines)
        rows = [_cells(line, separator) for line in lines]
    except csv.Error as error:
        raise InputError(f"{origin} is not a table: {error}.") from error
    filled = [sum(map(bool, row)) for row in rows]
    used = [index for index, count in enumerate(filled) if count]
    if not used:
        raise InputError(f"{origin} has only empty cells in its first {len(lines)} rows.")
    firsts = [plain(row[0]) if row else "" for row in rows]
    if "scorer" in firsts and "coords" in firsts and "bodyparts" in firsts:
        end = firsts.index("coords") + 1
        header = [
            row for row, first in zip(rows[:end], firsts, strict=False) if first in _POSE_ROWS
        ]
        return Heading(separator=separator, header=header, width=len(header[-1]), lines=end)
    usual = Counter(filled[index] for index in used[len(used) // 2 :]).most_common(1)[0][0]
    wide = [index for index in used if 2 * filled[index] > usual]
    names = _header_row(rows, wide, filled, usual)
    if names is None:
        width = max(len(rows[index]) for index in wide)
        return Heading(separator=separator, header=[], width=width, lines=wide[0])
    below = [index for index in used if index > names][:2]
    units = below[0] + 1 if len(below) == 2 and _holds_units(*(rows[i] for i in below)) else None
    return Heading(
        separator=separator,
        header=[rows[names]],
        width=len(rows[names]),
        lines=units or names + 1,
        units=units,
    )


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]


def _separator(lines: list[str]) -> str:
    """Take the first separator that nearly all of the later lines have."""
    written = [line for line in lines if line.strip()]
    later = written[len(written) // 2 :]
    for separator in _SEPARATORS:
        having = sum(len(_cells(line, separator)) > 1 for line in later)
        if having >= 0.8 * len(later) and not _only_in_text(written, separator):
            return separator
    return ","


def _only_in_text(lines: list[str], separator: str) -> bool:
    """Whether the first line lacks the separator, but has as many commas as the last."""
    if separator == "," or separator in lines[0]:
        return False
    return len(_cells(lines[0], ",")) == len(_cells(lines[-1], ",")) > 2


def _is_number(cell: str) -> bool:
    return _STARTS_AS_NUMBER.fullmatch(cell) is not None


def _header_row(
    rows: list[list[str]], wide: list[int], filled: list[int], usual: int
) -> int | None:
    for index in wide:
        if filled[index] >= usual and any(plain(cell) in _ROLES for cell in rows[index]):
            return index
    numeric = [index for index in wide if any(map(_is_number, rows[index]))]
    if not numeric:
        return max(wide, key=lambda index: filled[index])
    # Lines such as "Rate,100" above the header hold a number, but are narrower than the data.
    first = next((index for index in numeric if filled[index] >= usual), numeric[0])
    if worded := [index for index in wide if index < first and index not in numeric]:
        return max(worded, key=lambda index: (len(set(rows[index]) - {""}), -index))
    # pandas numbers the columns that have no names.
    cells = rows[first][1:] if not rows[first][0] else rows[first]
    return first if len(cells) > 1 and cells == list(map(str, range(len(cells)))) else None


def _holds_units(row: list[str], data: list[str]) -> bool:
    above_numbers = [cell for cell, value in zip(row, data, strict=False) if _is_number(value)]
    worded = any(cell.lower() not in MISSING or cell == "-" for cell in above_numbers)
    return worded and not any(map(_is_number, row))
