"""Sections as HTML. Jinja escapes every text, so a user's label cannot become markup."""

import base64
import functools
import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from seqdis.cli.figures.style import colour_of, save
from seqdis.cli.report.figure_numbers import Rows, numbers_of

_PIXELS_PER_INCH = 104
_MOST_LISTED = 64
_WIDGETS = ("widgets", "clips", "policies")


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
        return ", ".join(map(number, value[:_MOST_LISTED])) + ", …" * (len(value) > _MOST_LISTED)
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
