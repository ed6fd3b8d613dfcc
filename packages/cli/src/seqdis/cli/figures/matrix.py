"""An annotated heat map of shares."""

import numpy as np
from matplotlib.figure import Figure

from seqdis.cli.figures.style import INK, SLANTED, blank, short
from seqdis.core.data.sequences import Array

_INCHES_A_DIGIT = 0.075


def matrix_figure(
    shares: Array,
    rows: list[str],
    columns: list[str],
    *,
    title: str,
    down: str,
    across: str,
    counts: Array | None = None,
) -> Figure:
    """Shade (rows, columns) numbers between 0 and 1. A cell gives its count, or its percentage."""
    columns = [short(name) for name in columns]
    numbers = np.nan_to_num(100 * shares).round().astype(int) if counts is None else counts
    high = min(0.45, max(2.0 / max(shares.shape), 0.27))
    wide = max(high, _INCHES_A_DIGIT * (len(str(numbers.max())) + 1))
    width = 0.6 + 0.07 * max(map(len, rows)) + wide * len(columns)
    heading = title.splitlines()
    width = max(width, 3.3, 0.07 * max(map(len, heading)))
    longest = max(map(len, columns))
    slanted = _INCHES_A_DIGIT * longest > wide
    margins = 0.85 + 0.15 * len(heading) + 0.045 * longest * slanted
    figure = blank(width, margins + high * len(rows), title)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.set_xticks(range(len(columns)), columns, **(SLANTED if slanted else {}))
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel=across, ylabel=down, frame_on=False)
    axes.tick_params(length=0)
    figure.suptitle(title, fontsize=10)
    for row, column in np.argwhere(numbers > 0):
        ink = "white" if shares[row, column] > 0.55 else INK
        label = str(numbers[row, column])
        axes.text(column, row, label, ha="center", va="center", color=ink, in_layout=False)
    return figure


def row_shares(counts: Array) -> Array:
    """Divide each row by its sum. An empty row becomes NaN."""
    totals = counts.sum(-1, keepdims=True)
    return counts / np.where(totals > 0, totals, np.nan)
