"""A table before its columns have a meaning."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Self

import polars as pl
from attrs import evolve, field, frozen

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.data.readers.left_out import LeftOut
from seqdis.data.spreadsheet_safety import unguarded

MAX_TABLE_BYTES = 2 * 2**30
MAX_CELLS = 200_000_000
MAX_COLUMNS = 4096
# A piece of a large file has from this many cells to about twice as many.
PIECE_CELLS = 2**19
MISSING = ("", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none")


class TooLarge(InputError):
    """A table would have to be in memory whole, and is past a limit for that."""


@frozen(kw_only=True, eq=False)
class Cells:
    """Named columns, and where they came from.

    Attributes:
        rows: The number of each row as a spreadsheet shows it.
        origin: What a message calls the table.
        separator: What stood between the cells, if they come from text.
        poses: Whether the columns are known to be pose points.
        rate: The steps per second that the file states.
        units: What stands below the names of columns.
        unnamed: The columns that the header has no name for.
        headless: Whether there is no header at all.
        guarded: Whether text may have a quotation mark in front, to be safe in a spreadsheet.
        commas: Whether any cell may have a comma.
        individual: A column that was added to tell the animals of one row apart.
    """

    frame: pl.DataFrame
    rows: pl.Series
    origin: str
    separator: str | None = None
    poses: bool = False
    rate: float | None = None
    units: dict[str, str] = field(factory=dict)
    unnamed: tuple[str, ...] = ()
    headless: bool = False
    guarded: bool = False
    commas: bool = True
    individual: str | None = None
    notices: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()

    @classmethod
    def typed(cls, frame: pl.DataFrame, origin: str, rows_before: int = 0) -> Self:
        """Wrap columns that come with their types."""
        if frame.is_empty():
            raise InputError(f"{origin} has no rows of data.")
        frame = frame.clone()
        frame.columns = unique_names(frame.columns)
        rows = rows_before + pl.int_range(1, frame.height + 1, eager=True)
        return cls(frame=frame, rows=rows, origin=origin)

    def noting(self, *notices: str) -> Self:
        return evolve(self, notices=(*self.notices, *notices))

    def only(self, indices: Array | pl.Series) -> Self:
        return evolve(self, frame=self.frame[indices], rows=self.rows.gather(indices))

    def below(self, others: "Cells") -> Self:
        """Put the rows of `others`, which have the same columns, before these."""
        return evolve(
            self,
            frame=pl.concat([others.frame.cast(self.frame.schema, strict=False), self.frame]),
            rows=pl.concat([others.rows, self.rows]),
            guarded=self.guarded or others.guarded,
            commas=self.commas or others.commas,
        )

    def stacked(self, animals: dict[str, dict[str, str]]) -> Self:
        """Go from wide to long. `animals` gives each one's columns by the names they will share."""
        shared = self.frame.drop(column for own in animals.values() for column in own.values())
        *_, individual = unique_names([*shared.columns, *chain(*animals.values()), "individual"])
        frames = [
            shared.with_columns(
                *(self.frame[column].alias(name) for name, column in own.items()),
                pl.lit(animal).alias(individual),
            )
            for animal, own in animals.items()
        ]
        return evolve(
            self,
            frame=pl.concat(frames, how="diagonal_relaxed"),
            rows=pl.concat([self.rows] * len(frames)),
            individual=individual,
        )

    def is_empty(self, column: str) -> bool:
        cells = self.frame[column]
        if cells.dtype != pl.String:
            return not cells.count()
        return not (cells[0] or "").strip() and not cells.str.contains(r"\S").any()

    def holds_words(self, column: str) -> bool:
        """Whether a column is of another type than numbers, as far as its first cells tell."""
        cells = self.frame[column]
        if cells.dtype != pl.String:
            return not cells.dtype.is_numeric()
        number = r"^[\s+\-−]*[\d\s]*[.,]?\d+([eE][+\-]?\d+)?\s*$"
        return not cells.head(1000).str.contains(number).any()

    def first(self, column: str) -> str:
        """Return the first cell as text, which tells at no cost what a column cannot be."""
        cells = self.frame[column]
        cell = None if cells.dtype.is_nested() or cells.dtype.is_temporal() else cells[0]
        return "" if cell is None else str(cell).strip()

    def refusal(self, index: int, column: str, cause: str) -> InputError:
        """Blame the cell at this index of the frame."""
        return InputError(f"{self.origin}, row {self.rows[index]}, column '{column}': {cause}")

    def text(self, column: str, first: int | None = None) -> pl.Series:
        """Return a column, or its `first` cells, as trimmed text, null where it is empty."""
        cells = self.frame[column][:first]
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
            raise InputError(f"{self.origin}: column '{column}' holds {cells.dtype}, not names.")
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        text = cells.cast(pl.String).str.strip_chars().replace("", None)
        return unguarded(text) if self.guarded else text


def unique_names(names: Iterable[str]) -> list[str]:
    """Number the names that repeat: a, a_2, a_3."""
    # polars would take these names for patterns. Names are matched without their underscores.
    given = [name + "_" * bool(re.fullmatch(r"\*|\^.*\$", name, re.DOTALL)) for name in names]
    taken, counts, unique = set(given), dict.fromkeys(given, 0), []
    for name in given:
        counts[name] += 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in taken:
            counts[name] += 1
        unique.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
        taken.add(unique[-1])
    return unique


def check_size(origin: object, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse tables past a limit, by whichever of their measures are known."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{origin} has {columns:,} columns, past the limit of {MAX_COLUMNS:,} for tables."
        )
    if size > MAX_TABLE_BYTES:
        past = f"{size / 2**30:.1f} GiB, past the limit of {MAX_TABLE_BYTES >> 30} GiB"
    elif rows * columns > MAX_CELLS:
        past = f"{rows * columns:,} cells, past the limit of {MAX_CELLS:,}"
    else:
        return
    raise TooLarge(
        f"{origin} has {past} for tables that are held in memory. Train on a part, and segment "
        "file by file."
    )
