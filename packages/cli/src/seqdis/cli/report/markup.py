"""Sections as HTML. Jinja escapes every text, so a user's label cannot become markup."""

import base64
import functools
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from seqdis.cli.figures.style import colour_of, save

_PIXELS_PER_INCH = 104
_MOST_LISTED = 64


@functools.cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("seqdis.cli.report", "assets"),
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
    """Render one macro of `widgets.html`."""
    return Markup(getattr(templates().get_template("widgets.html").module, macro)(**arguments))


def as_html(part: Any) -> Markup:
    """Render one of the parts of a `Section`."""
    if hasattr(part, "__html__"):
        return Markup(part)
    if isinstance(part, str):
        return widget("paragraph", text=part)
    if isinstance(part, Figure):
        save(part, drawing := io.BytesIO(), "svg")
        width, height = (part.get_size_inches() * _PIXELS_PER_INCH).round().astype(int)
        source = data_address(drawing.getvalue(), "image/svg+xml")
        about = part.get_label() or part.get_suptitle() or "A figure"
        return widget("figure", source=source, about=about, width=width, height=height)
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
    return "" if value is None else str(value)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
