"""A table of shares, shaded."""

import numpy as np
from matplotlib.figure import Figure

from seqdis.cli.figures.style import INK, blank, short
from seqdis.core.data.sequences import Array

_MOST_ANNOTATED = 16
_MOST_TICKS = 40


def matrix_figure(
    shares: Array, rows: list[str], columns: list[str], *, title: str, down: str, across: str
) -> Figure:
    """Draw (rows, columns) numbers between 0 and 1 as percentages. NaN stays empty."""
    rows, columns = [short(name) for name in rows], [short(name) for name in columns]
    cell = min(0.45, max(2.0 / max(shares.shape), 0.27), 6 / max(shares.shape))
    width = 0.6 + 0.07 * max(map(len, rows)) + cell * len(columns)
    figure = blank(max(width, 3.3), 1.0 + cell * len(rows), title)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    for axis, names in ((axes.xaxis, columns), (axes.yaxis, rows)):
        every = -(-len(names) // _MOST_TICKS)
        axis.set_ticks(range(0, len(names), every), names[::every])
    axes.set(xlabel=across, ylabel=down, frame_on=False)
    axes.tick_params(length=0)
    figure.suptitle(title, fontsize=10)
    if max(shares.shape) > _MOST_ANNOTATED:
        figure.colorbar(axes.images[0], format=lambda share, _: f"{share:.0%}", shrink=0.6)
        return figure
    for row, column in np.argwhere(shares >= 0.005):
        share = shares[row, column]
        ink = "white" if share > 0.55 else INK
        label = f"{100 * share:.0f}"
        axes.text(column, row, label, ha="center", va="center", color=ink, in_layout=False)
    return figure


def row_shares(counts: Array) -> Array:
    """Divide each row by its sum. An empty row becomes NaN."""
    totals = counts.sum(-1, keepdims=True)
    return counts / np.where(totals > 0, totals, np.nan)
