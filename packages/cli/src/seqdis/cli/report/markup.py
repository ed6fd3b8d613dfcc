"""Sections as HTML. Jinja escapes every text, so a user's label cannot become markup."""

import base64
import functools
import io
import math
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from seqdis.cli.figures.style import colour_of, save

_PIXELS_PER_INCH = 104
_MAX_LISTED = 64
_WIDGETS = ("widgets", "clips", "policies")
Rows = list[list[Any]]

# The pixels of a photograph are not worth their room as text.
_MAX_CELLS = 10_000


@functools.cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("seqdis.cli.report", "assets/templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["colour_of"] = colour_of
    environment.filters["number"] = number
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def widget(macro: str, **arguments: Any) -> Markup:
    """Render one macro of the templates."""
    modules = (templates().get_template(f"{name}.html").module for name in _WIDGETS)
    return Markup(
        getattr(next(each for each in modules if hasattr(each, macro)), macro)(**arguments)
    )


def figure_widget(figure: Figure, numbers: Rows) -> Markup:
    """Render a figure, which the reader can save with its `numbers`."""
    save(figure, drawing := io.BytesIO(), "svg")
    width, height = (figure.get_size_inches() * _PIXELS_PER_INCH).round().astype(int)
    return widget(
        "figure",
        source=data_address(drawing.getvalue(), "image/svg+xml"),
        about=figure.get_label() or figure.get_suptitle() or "A figure",
        width=width,
        height=height,
        numbers=[[_exact(cell) for cell in row] for row in numbers],
    )


def as_html(part: Any) -> Markup:
    """Render one of the parts of a `Section`."""
    if hasattr(part, "__html__"):
        return Markup(part)
    if isinstance(part, str):
        return widget("paragraph", text=part)
    if isinstance(part, Figure):
        return figure_widget(part, numbers_of(part))
    if isinstance(part, list) and all(isinstance(row, Mapping) for row in part):
        return widget("table", rows=part, columns=list({key: 0 for row in part for key in row}))
    raise TypeError(f"A section cannot show a {type(part).__name__}.")


def data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def number(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(number, value[:_MAX_LISTED])) + ", …" * (len(value) > _MAX_LISTED)
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e9 else f"{value:.3g}"
    return "" if value is None else value if isinstance(value, Markup) else str(value)


def _exact(value: Any) -> str | float | None:
    """Return a cell for a CSV file, as JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | float):
        return value if math.isfinite(value) else None
    return None if value is None else str(value)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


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
        if cells.ndim == 2 and cells.size <= _MAX_CELLS:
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
