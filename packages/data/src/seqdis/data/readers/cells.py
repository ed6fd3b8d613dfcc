"""A table before its columns have a meaning."""

import polars as pl
from attrs import frozen

from seqdis.core import InputError

MAX_TABLE_BYTES = 2 * 2**30
MAX_CELLS = 200_000_000
MAX_COLUMNS = 4096
MISSING = ("", "-", "--", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none")


@frozen(kw_only=True, eq=False)
class Cells:
    """Named columns, and where they came from.

    Attributes:
        rows: The number of each row as a spreadsheet shows it.
        origin: What a message calls the table.
        separator: What stood between the cells, if they come from text.
        poses: Whether the columns are known to be pose points.
    """

    frame: pl.DataFrame
    rows: pl.Series
    origin: str
    separator: str | None = None
    poses: bool = False
    notices: tuple[str, ...] = ()

    def refusal(self, index: int, column: str, cause: str) -> InputError:
        """Blame the cell at this index of the frame."""
        return InputError(f"{self.origin}, row {self.rows[index]}, column '{column}': {cause}")

    def text(self, column: str) -> pl.Series:
        """Return a column as trimmed text, null where it is empty."""
        cells = self.frame[column]
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
            raise InputError(f"{self.origin}: column '{column}' holds {cells.dtype}, not names.")
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        return cells.cast(pl.String).str.strip_chars().replace("", None)


def check_size(origin: object, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse tables past a limit, by whichever of their measures are known."""
    if size > MAX_TABLE_BYTES:
        past = f"{size / 2**30:.1f} GiB, past the limit of {MAX_TABLE_BYTES >> 30} GiB"
    elif columns > MAX_COLUMNS:
        past = f"{columns:,} columns, past the limit of {MAX_COLUMNS:,}"
    elif rows * columns > MAX_CELLS:
        past = f"{rows * columns:,} cells, past the limit of {MAX_CELLS:,}"
    else:
        return
    raise InputError(f"{origin} has {past} for tables. Train on a part, and segment file by file.")
