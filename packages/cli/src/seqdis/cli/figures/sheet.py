"""A sheet of sequences on a page: clips as film strips, series as curves."""

import io
import math
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from seqdis.cli.figures.style import blank, save, styled
from seqdis.core.data.sequences import even_sample
from seqdis.core.data.sheet import Sheet, as_sheet

_MAX_STRIPS = 64
_MAX_FRAMES = 16
_MAX_CHANNELS = 8


def write_figure(result: object, path: Path) -> None:
    figure = result if isinstance(result, Figure) else sheet_figure(as_sheet(result))
    # On a full disk, the PDF backend would raise an error of zlib's.
    save(figure, drawing := io.BytesIO(), path.suffix[1:].lower())
    path.write_bytes(drawing.getvalue())


@styled
def sheet_figure(sheet: Sheet) -> Figure:
    figure = _film_strips(sheet) if sheet.cells.kind == "video" else _curves(sheet)
    if sheet.title:
        figure.suptitle(sheet.title, wrap=True)
    return figure


def _film_strips(sheet: Sheet) -> Figure:
    cells = sheet.cells
    clips = cells.arrays()[:_MAX_STRIPS]
    longest = int(cells.lengths.max())
    steps = even_sample(longest, _MAX_FRAMES)
    strips = np.stack([clip[steps.clip(max=len(clip) - 1)] for clip in clips])
    strips = strips / 255 if strips.dtype == np.uint8 else strips.astype(float).clip(0, 1)
    gaps = [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0)]
    strips = np.pad(strips.reshape(*strips.shape[:4], -1), gaps, constant_values=1)
    rows, columns, height, width, _ = strips.shape
    size = (1.5 + 0.5 * columns, 0.8 + 0.5 * rows * height / width)
    figure = blank(*size, sheet.title)
    axes = figure.subplots()
    picture = strips.swapaxes(1, 2).reshape(rows * height, columns * width, -1)
    axes.imshow(picture, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
    axes.set_xticks((np.arange(columns) + 0.5) * width, steps.astype(str))
    axes.set_yticks((np.arange(rows) + 0.5) * height, [_cell_title(sheet, i) for i in range(rows)])
    axes.set_xlabel("step")
    axes.tick_params(length=0)
    axes.set_frame_on(False)
    return figure


def _cell_title(sheet: Sheet, index: int) -> str:
    row, column = divmod(index, sheet.columns)
    titles = (*sheet.row_titles[row : row + 1], *sheet.column_titles[column : column + 1])
    return ", ".join(titles) or str(sheet.cells.ids[index])


def _curves(sheet: Sheet) -> Figure:
    cells = sheet.cells
    names = cells.channel_names[:_MAX_CHANNELS]
    planar = len(names) == 2
    # A path in the plane is one panel. Other series get a panel for each channel.
    panels = 1 if planar else len(names)
    across = min(sheet.rows, 5) if planar else min(panels, 4) if sheet.rows == 1 else panels
    down = math.ceil(sheet.rows * panels / across)
    figure = blank(1.2 + 2.8 * across, 0.4 + 2.5 * down, sheet.title)
    colours = matplotlib.colormaps["viridis"](np.linspace(0, 0.95, sheet.columns))
    series = cells.arrays()
    for place, (row, panel) in enumerate(np.ndindex(sheet.rows, panels), start=1):
        axes = figure.add_subplot(down, across, place)
        for curve, colour in zip(series[row * sheet.columns :], colours, strict=False):
            x, y = curve.T if planar else (np.arange(len(curve)), curve[:, panel])
            # The dot shows which way a path goes, and a path that stands still.
            marker = "o" if planar else ""
            axes.plot(
                x, y, color=colour, linewidth=1.2, marker=marker, markevery=[-1], markersize=3
            )
        axes.set_xlabel(names[0] if planar else "step")
        axes.set_ylabel(names[1] if planar else names[panel])
        axes.set_title("".join(sheet.row_titles[row : row + 1]), loc="left")
    if sheet.column_titles:
        lines = figure.axes[0].lines
        figure.legend(lines, sheet.column_titles, loc="outside right center", frameon=False)
    return figure
