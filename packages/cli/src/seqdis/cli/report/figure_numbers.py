"""The numbers that a matplotlib figure draws, whoever made it."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

Rows = list[list[Any]]

# The pixels of a photograph are not worth their room as text.
_MOST_CELLS = 10_000


def numbers_of(figure: Figure) -> Rows:
    """Return a header, and a row for each point, dot, bar and cell. Empty if there are none."""
    rows = [
        [axes.get_title("left") or axes.get_title(), axes.get_xlabel(), axes.get_ylabel(), *row]
        for axes in figure.axes
        for row in _drawn(axes)
    ]
    header = ["panel", "x axis", "y axis", "series", "x", "y", "value"]
    used = [i for i in range(len(header)) if any(row[i] not in ("", None) for row in rows)]
    return [[row[i] for i in used] for row in (header, *rows)] if rows else []


def _drawn(axes: Axes) -> Iterator[tuple[str, Any, Any, Any]]:
    for line in axes.lines:
        # Rules that span the axes are no data.
        if line.get_transform() is axes.transData:
            yield from ((_name(line), x, y, None) for x, y in np.asarray(line.get_xydata()))
    for dots in axes.collections:
        if isinstance(dots, PathCollection):
            shades = () if (array := dots.get_array()) is None else np.ravel(array).tolist()
            for place, shade in zip_longest(np.asarray(dots.get_offsets()), shades):
                yield _name(dots), place[0], place[1], shade
    for bars in axes.containers:
        if isinstance(bars, BarContainer):
            for bar, value in zip(bars, np.ravel(bars.datavalues), strict=True):  # type: ignore[arg-type]
                x, y = bar.get_center()
                upright = bars.orientation != "horizontal"
                yield (_name(bars), x, None, value) if upright else (_name(bars), None, y, value)
    for image in axes.images:
        cells = np.ma.filled(np.ma.asarray(image.get_array(), float), np.nan)
        if cells.ndim == 2 and cells.size <= _MOST_CELLS:
            down, across = (
                [label.get_text() for label in labels] if len(labels) == size else list(range(size))
                for labels, size in zip(
                    (axes.get_yticklabels(), axes.get_xticklabels()), cells.shape, strict=True
                )
            )
            yield from (("", across[x], down[y], cell) for (y, x), cell in np.ndenumerate(cells))


def _name(artist: Any) -> str:
    name = str(artist.get_label() or "")
    return "" if name.startswith("_") else name
