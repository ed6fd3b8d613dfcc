"""Finding the header in the first lines of a text table, past titles and earlier tables."""

import csv
from collections import Counter
from itertools import groupby, takewhile
from typing import Self

from attrs import frozen

from seqdis.core import InputError
from seqdis.core.data.column_names import plain
from seqdis.data.readers.cells import MISSING, check_size
from seqdis.data.readers.text.header_rows import joined_names
from seqdis.data.readers.text.preamble import rate_below_start, stated_rate
from seqdis.data.readers.text.separator import find_separator, is_number, split
from seqdis.data.readers.vocabulary import UNIT

_ROLES = ("sequence", "time", "timestamp", "frame", "frame#")
_POSE_ROWS = ("scorer", "individuals", "bodyparts", "coords")
_SAMPLED_ROWS = 20
# Fewer rows of numbers above the header are settings, not a table.
_SHORTEST_TABLE = 10
_MAX_HEADER_ROWS = 8
Row = list[str]


@frozen(kw_only=True)
class Heading:
    """What stands above the data.

    Attributes:
        names: One for each column, or none.
        written: The row of the header that names most columns, as it stands in the file.
        pose_rows: The header of a DeepLabCut file.
        below: The numbers of the rows between the header and the data, and their cells.
        lines: How many lines come before the first row of data.
        numeric: The columns that hold numbers.
        earlier: How many lines at the top hold other tables.
    """

    separator: str
    width: int
    lines: int
    numeric: tuple[int, ...]
    names: tuple[str, ...] = ()
    written: tuple[str, ...] = ()
    pose_rows: tuple[Row, ...] = ()
    below: tuple[tuple[int, Row], ...] = ()
    rate: float | None = None
    earlier: int = 0
    notices: tuple[str, ...] = ()


@frozen(kw_only=True)
class _Data:
    """What the rows of data look like, judged by the longest run of rows with numbers.

    Attributes:
        inside: A row that is certainly data.
        usual: How many cells most rows fill.
        used: The columns that hold anything.
    """

    inside: int
    length: int
    usual: int
    numeric: tuple[int, ...]
    used: set[int]

    @classmethod
    def of(cls, rows: list[Row]) -> Self | None:
        run = max(_runs(rows, 1), key=lambda run: len(run) * _filled(rows[run[-1]]), default=None)
        if run is None:
            return None
        later = run[len(run) // 2 :]
        sample = [rows[index] for index in later[:: -(-len(later) // _SAMPLED_ROWS)]]
        cells = [(column, cell) for row in sample for column, cell in enumerate(row) if cell]
        numbers = Counter(column for column, cell in cells if is_number(cell))
        present = Counter(column for column, cell in cells if cell.lower() not in MISSING)
        return cls(
            inside=later[0],
            length=len(run),
            usual=Counter(map(_filled, sample)).most_common(1)[0][0],
            numeric=tuple(sorted(c for c in numbers if 2 * numbers[c] > present[c]) or numbers),
            used={column for column, _ in cells},
        )

    def has_numbers(self, row: Row) -> bool:
        return any(is_number(row[column]) for column in self.numeric if column < len(row))

    def has_words(self, row: Row) -> bool:
        cells = (row[column] for column in self.numeric if column < len(row))
        return any(cell.lower() not in MISSING and not is_number(cell) for cell in cells)

    def is_wide(self, row: Row) -> bool:
        return 2 * _filled(row) > self.usual

    def fits(self, row: Row) -> bool:
        return self.is_wide(row) and self.has_numbers(row) and not self.has_words(row)

    def may_name(self, row: Row) -> bool:
        if self.has_numbers(row):
            return _has_role(row) and _filled(row) >= self.usual
        return self.has_words(row) and (self.is_wide(row) or (_has_role(row) and _filled(row) > 1))


def find_heading(lines: list[str], origin: str, skipped: int = 0) -> Heading:
    """Find the heading of the largest table in `lines`, which follow `skipped` others."""
    if not "".join(lines).strip():
        raise InputError(f"{origin} is empty.")
    try:
        separator = find_separator(lines)
        rows = [split(line, separator) for line in lines]
    except csv.Error as error:
        raise InputError(f"{origin} is not a table: {error}.") from error
    if not any(map(any, rows)):
        raise InputError(f"{origin} has only empty cells in its first {len(lines)} rows.")
    check_size(origin, columns=max(map(_filled, rows)))
    firsts = [plain(row[0]) if row else "" for row in rows]
    if "coords" in firsts and {"scorer", "bodyparts"} <= set(firsts[: firsts.index("coords")]):
        end = firsts.index("coords") + 1
        header = [
            row for row, first in zip(rows[:end], firsts, strict=False) if first in _POSE_ROWS
        ]
        width = len(header[-1])
        numeric = tuple(range(width))
        return Heading(
            separator=separator, width=width, lines=end, numeric=numeric, pose_rows=tuple(header)
        )
    if (data := _Data.of(rows)) is None:
        return _of_text(rows, separator)
    if (main := _header_row(rows, data)) is None:
        return _without_header(rows, data, separator, skipped)
    return _with_header(rows, data, main, separator, skipped)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _has_role(row: Row) -> bool:
    return any(plain(UNIT.sub("", cell)) in _ROLES for cell in row if cell[:1].isalpha())


def _runs(rows: list[Row], numbers: int) -> list[list[int]]:
    """Group the rows that follow one another with this many numbers, or more."""

    def has_enough(index: int) -> bool:
        found = filter(is_number, rows[index])
        return all(next(found, None) for _ in range(numbers))

    written = [index for index, row in enumerate(rows) if any(row)]
    return [list(run) for enough, run in groupby(written, has_enough) if enough]


def _of_text(rows: list[Row], separator: str) -> Heading:
    main = max(range(len(rows)), key=lambda index: _filled(rows[index]))
    names = tuple(rows[main])
    return Heading(separator=separator, width=len(names), lines=main + 1, numeric=(), names=names)


def _header_row(rows: list[Row], data: _Data) -> int | None:
    """Of the rows of words that stand nearest above the data, take the one that names most."""
    blocks: list[list[int]] = []
    spaced = not any(rows[data.inside - 1]) and data.inside > 0
    for index, row in enumerate(rows[: data.inside + 1]):
        if data.may_name(row):
            follows = bool(blocks) and index - blocks[-1][-1] <= 1 + spaced
            follows = follows and (index - 1 == blocks[-1][-1] or not any(rows[index - 1]))
            blocks += [] if follows else [[]]
            blocks[-1].append(index)
    for block in reversed(blocks):
        named = [index for index in block if _has_role(rows[index])]
        main = (*named, max(block, key=lambda index: len(set(rows[index]) - {""})))[0]
        # Words right below a row of data are a fault in it, or the same header again.
        amid = block[0] > 0 and data.fits(rows[block[0] - 1])
        if not amid or (named and rows[main] not in rows[:main]):
            return main
    first = next(index for index, row in enumerate(rows) if _filled(row) >= data.usual)
    # Columns may be called by numbers: those of pandas, or wavelengths after a word.
    opening, *others = rows[first]
    counted = rows[first] if opening else others
    if len(counted) > 1 and counted == list(map(str, range(len(counted)))):
        return first
    worded = 0 in data.numeric and data.has_words([opening])
    return first if worded and first < data.inside and len(set(others)) == len(others) > 1 else None


def _with_header(rows: list[Row], data: _Data, main: int, separator: str, skipped: int) -> Heading:
    def is_heading(index: int) -> bool:
        row = rows[index]
        if index == main + 1 and _counts_samples(row, rows[data.inside], data.length):
            return True
        return not any(map(is_number, row)) and (data.has_words(row) or "-" in row or not any(row))

    under = takewhile(is_heading, range(main + 1, data.inside))
    below = [index for index in under if any(rows[index])]
    # In a table of words, a few numbers do not make the rows above them a header.
    below = below if len(below) <= min(data.length, _MAX_HEADER_ROWS) else []
    upwards = range(main - 1, max(-1, main - _MAX_HEADER_ROWS), -1)
    above = [rows[index] for index in takewhile(lambda index: any(rows[index]), upwards)][::-1]
    names = joined_names(above, rows[main], [rows[index] for index in below], data.used)
    tables = [run for run in _runs(rows[:main], 2) if len(run) >= _SHORTEST_TABLE]
    if rows[main] in rows[:main]:
        tables = [run for run in _runs(rows[:main], 1) if run[0] > rows.index(rows[main])]
    earlier = tables[-1][-1] + 1 if tables else 0
    return Heading(
        separator=separator,
        width=len(names),
        lines=max([main, *below]) + 1,
        numeric=tuple(column for column in data.numeric if column < len(names)),
        names=tuple(names),
        written=tuple(rows[main]),
        below=tuple((skipped + index + 1, rows[index]) for index in below),
        rate=stated_rate([row for row in rows[earlier:main] if any(row)], names),
        earlier=earlier,
        notices=_skipped_rows_notice(rows[earlier:main], skipped + earlier),
    )


def _counts_samples(row: Row, usual: Row, length: int) -> bool:
    """Some loggers write each channel's number of samples below its name, with no time."""
    counts = set(row) - {""}
    if _filled(row) < 2 or row[0] or not usual[0] or len(counts) > 1:
        return False
    count = counts.pop()
    return count.isdecimal() and len(count) < 12 and int(count) >= length - 1


def _without_header(rows: list[Row], data: _Data, separator: str, skipped: int) -> Heading:
    def is_data(row: Row) -> bool:
        sparse = len(row) >= len(rows[data.inside]) and data.has_numbers(row)
        return _filled(row) >= data.usual or data.fits(row) or (sparse and not data.has_words(row))

    first = next(index for index, row in enumerate(rows) if is_data(row))
    rate = stated_rate([row for row in rows[:first] if any(row)], [])
    notices = _skipped_rows_notice(rows[:first], skipped)
    opening = [index for index in range(first, len(rows)) if any(rows[index])][:3]
    if below_start := rate_below_start([rows[index] for index in opening]):
        rate, first = below_start, opening[2]
        numbers = " and ".join(str(skipped + index + 1) for index in opening[:2])
        notices += (f"Rows {numbers} are taken for the start and the rate, not for data.",)
    return Heading(
        separator=separator,
        width=max(len(row) for row in rows[first:] if data.is_wide(row) or row is rows[first]),
        lines=first,
        numeric=data.numeric,
        rate=rate,
        notices=notices,
    )


def _skipped_rows_notice(rows: list[Row], skipped: int) -> tuple[str, ...]:
    """A title needs no notice, but rows that could be data do."""
    if sum(map(len, _runs(rows, 2))) < 2:
        return ()
    return (f"Rows {skipped + 1} to {skipped + len(rows)}, above the table, are skipped.",)
