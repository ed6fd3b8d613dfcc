"""One name for each column, from a header of several rows."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from seqdis.data.readers.vocabulary import CLOCKS, mentions

_NUMBERED_AXIS = re.compile(r"(?<=^[XYZxyz])\d+$")


def joined_names(
    above: list[list[str]], main: list[str], below: list[list[str]], used: set[int]
) -> list[str]:
    """Add the rows that tell the `used` columns apart, the most telling first.

    A name that stands over several columns is written once, or over each.
    """
    width = max(len(row) for row in (main, *below))
    names = _padded(main, width)
    uppers, lowers = ([_padded(row, width) for row in rows] for rows in (above, below))
    while _distinct(names, used) < len(used):
        options = [_over(names, row) for row in lowers] + [_under(names, row) for row in uppers]
        best = max(options, key=lambda option: _distinct(option, used), default=names)
        if _distinct(best, used) <= _distinct(names, used):
            break
        names = best
    # The name of an index stands in a row of its own, below the others.
    if names and not names[0]:
        names[0] = next((row[0] for row in lowers if mentions(row[0], CLOCKS)), "")
    # Where the row of axes has no name, the row above says what the column holds.
    for column, cell in enumerate(uppers[-1] if uppers else ()):
        named = any(any(row[column : column + 1]) for row in (main, *lowers))
        if cell and not named and names[column] and cell not in names[column]:
            names[column] += f"_{cell}"
    return names


def _padded(row: list[str], width: int) -> list[str]:
    return (row + [""] * width)[:width]


def _distinct(names: list[str], used: set[int]) -> int:
    return len({name for column, name in enumerate(names) if column in used} - {""})


def _filled_forward(row: list[str]) -> list[str]:
    filled: Iterator[str] = accumulate(row, lambda before, cell: cell or before)
    return list(filled)


def _repeated(names: list[str]) -> set[str]:
    return {name for name, count in Counter(names).items() if name and count > 1}


def _over(names: list[str], lower: list[str]) -> list[str]:
    groups = _filled_forward(names)
    spanning = _repeated([group for group, cell in zip(groups, lower, strict=True) if cell])
    return [
        f"{group}_{_NUMBERED_AXIS.sub('', cell)}" if cell and group in spanning else name
        for name, group, cell in zip(names, groups, lower, strict=True)
    ]


def _under(names: list[str], upper: list[str]) -> list[str]:
    # A title has only a first cell, and an index alone needs no name.
    repeated = _repeated(names)
    if not any(upper[1:]) or not (repeated or "" in names[1:]):
        return names
    return [
        (f"{group}_{name}" if group and name in repeated else name) if name else cell
        for name, group, cell in zip(names, _filled_forward(upper), upper, strict=True)
    ]
