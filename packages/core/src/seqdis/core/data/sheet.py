"""A contact sheet: a grid of sequences, which the writers of pictures and films draw."""

import math
from typing import Protocol, runtime_checkable

from attrs import frozen

from seqdis.core.data.sequences import Sequences
from seqdis.core.errors import InputError

_MAX_CELLS = 64


@frozen(kw_only=True, eq=False)
class Sheet:
    """A grid of sequences. Video cells play side by side; a row of series is drawn overlaid.

    Attributes:
        cells: Row after row. The last row may be short.
        given: How many steps at the start of each cell are real, not generated.
    """

    cells: Sequences
    columns: int
    title: str = ""
    row_titles: tuple[str, ...] = ()
    column_titles: tuple[str, ...] = ()
    given: int = 0

    @property
    def rows(self) -> int:
        return math.ceil(len(self.cells) / self.columns)


@runtime_checkable
class Drawable(Protocol):
    """A result that lays itself out."""

    def sheet(self) -> Sheet: ...


def as_sheet(result: object) -> Sheet:
    """Lay out any result that can be drawn. Of plain sequences, the first 64 are shown."""
    if isinstance(result, Sheet):
        return result
    if isinstance(result, Drawable):
        return result.sheet()
    if not isinstance(result, Sequences):
        raise InputError("this result is a table, not a picture. Use .csv, .parquet or .npz.")
    shown = min(len(result), _MAX_CELLS)
    return Sheet(
        cells=result.select(range(shown)),
        columns=math.ceil(math.sqrt(shown)) if result.kind == "video" else shown,
        title=f"The first {shown} of {len(result)}" if shown < len(result) else "",
    )
