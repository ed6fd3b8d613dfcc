"""The comparison of groups, as a figure for a journal: which panels, and where."""

import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from string import ascii_lowercase

import matplotlib
import numpy as np
from attrs import frozen
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from seqdis.cli.comparison.permutation import ALPHA
from seqdis.cli.comparison.result import Comparison
from seqdis.cli.figures import comparison_panels as draw
from seqdis.cli.figures.style import GREY, MARKERS, blank, colour_of, short, styled
from seqdis.core import InputError
from seqdis.core.errors import suggest

PANELS = ("use", "bouts", "transitions", "styles", "time")
# In inches: 183 mm and 89 mm.
_WIDTHS = {"page": 7.2, "column": 3.5}
_PRINT = {
    "font.size": 7,
    "axes.titlesize": 7,
    "axes.titlepad": 4,
    "axes.labelpad": 2,
    **{f"{axis}tick.major.{key}": 2 for axis in "xy" for key in ("size", "pad")},
}
_DOTS_AN_INCH = 300
# The points of more policies and groups than this do not fit half a page.
_MAX_PLACES = 24
_LACKS = {
    "transitions": "that takes three policies, and transitions that vary between units",
    "styles": "no latent of style visibly changes this data",
    "time": "give --bin, such as --bin 5min",
}


@frozen(kw_only=True)
class _Panel:
    """What is drawn under one letter. `across` of them fit in a row, of `height` inches."""

    draw: Callable[[SubFigure], None]
    across: int
    height: float


def check_layout(panels: str | Sequence[str] | None, width: str) -> list[str]:
    """Return the panels that were asked for, as "use,bouts" or as a list."""
    if width not in _WIDTHS:
        raise InputError(f"--width is page or column, not '{width}'.")
    names = [
        name.strip() for name in (panels.split(",") if isinstance(panels, str) else panels or ())
    ]
    for name in names:
        if name not in PANELS:
            raise InputError(f"--panels has no '{name}'. {suggest(name, PANELS)}")
    return list(dict.fromkeys(names))


@styled
def comparison_figure(
    comparison: Comparison, panels: str | Sequence[str] | None = None, width: str = "page"
) -> Figure:
    """Draw how the groups differ, with a point for each unit.

    Args:
        panels: Any of "use", "bouts", "transitions", "styles" and "time", in order. By default the
            first three, or "use" and "time" for a comparison with bins.
        width: "page" is 183 mm, and "column" 89 mm.
    """
    asked, drawn = check_layout(panels, width), []
    names = asked or (("use", "time") if comparison.bins else PANELS[:3])
    for name in names:
        if not (own := _panels(comparison, name, wide=width == "page")) and asked:
            raise InputError(f"There is no panel of {name} to draw: {_LACKS[name]}.")
        drawn += own
    rows = []
    for across, alike in groupby(drawn, lambda panel: panel.across):
        own = list(alike)
        rows += [own[first : first + across] for first in range(0, len(own), across)]
    groups = np.unique(comparison.design.groups).tolist()
    columns = min(len(groups), 4 if width == "page" else 2)
    note = textwrap.wrap(_note(comparison, names), int(21 * _WIDTHS[width]))
    heights = [max(panel.height for panel in row) for row in rows]
    margins = 0.15 + 0.15 * -(-len(groups) // columns) + 0.11 * len(note)
    about = f"The use of each policy by {', '.join(groups)}"
    with matplotlib.rc_context(_PRINT):  # type: ignore[arg-type]
        figure = blank(_WIDTHS[width], sum(heights) + margins, about)
        figure.set_dpi(_DOTS_AN_INCH)
        strips = figure.subfigures(len(rows), height_ratios=heights, squeeze=False)[:, 0]
        letters = iter(ascii_lowercase)
        for strip, row in zip(strips, rows, strict=True):
            for place, panel in zip(strip.subfigures(1, len(row), False)[0], row, strict=True):
                panel.draw(place)
                letter = next(letters, "") * (len(drawn) > 1)
                place.text(0.005, 0.995, letter, va="top", weight="bold", size=9)
        keys = [
            Line2D([], [], linestyle="", marker=MARKERS[i], markersize=4, color=colour_of(i))
            for i in range(len(groups))
        ]
        labels = [
            f"{short(each)} (n = {(comparison.design.groups == each).sum()})" for each in groups
        ]
        figure.legend(keys, labels, loc="outside upper center", ncols=columns, handletextpad=0)
        figure.supxlabel("\n".join(note), fontsize=6, color=GREY)
    return figure


def _panels(comparison: Comparison, name: str, *, wide: bool) -> list[_Panel]:
    measures, policies = comparison.measures, len(comparison.names)
    places = policies * len(np.unique(comparison.design.groups))
    # Slanted names need room below the axis.
    names = 0.035 * max(len(short(each, draw.LONGEST_NAME)) for each in comparison.names)
    if name == "time":
        across = min(policies, 6 if wide else 3)
        panel = partial(draw.time_course, comparison, across)
        height = 0.35 + (0.85 if policies > across else 1.4) * -(-policies // across)
        return [_Panel(draw=panel, across=1, height=height)] if comparison.bins else []
    if name == "transitions":
        matrices = draw.transition_matrices(comparison, with_groups=wide)
        return [
            _Panel(draw=each, across=3 if wide else 1, height=2.1 + 0.5 * names if wide else 2.6)
            for each in matrices
        ]
    lasting = measures.kind[policies]
    titles = {
        "use": {"share": "Share of time (%)"},
        "bouts": {lasting: f"Mean bout length ({lasting.removeprefix('bout_')})"},
        "styles": {kind: f"Style: {words} (SD)" for kind, words in comparison.styles.items()},
    }[name]
    return [
        _Panel(
            draw=partial(draw.units, comparison, kind, title),
            across=2 if wide and places <= _MAX_PLACES else 1,
            height=1.55 + names,
        )
        for kind, title in titles.items()
    ]


def _note(comparison: Comparison, names: Sequence[str]) -> str:
    overall = f"Overall p = {comparison.overall_p:.2g}. " * (comparison.overall_p >= 0)
    points = f"A point is one {short(comparison.unit)}, and a bar the mean. "
    points *= not {"use", "bouts", "styles"}.isdisjoint(names)
    curves = "Curves are means ± standard errors. " * ("time" in names)
    stars = ", ".join(each.replace(" ", "\xa0") for each in (f"* p ≤ {ALPHA}", "** p ≤ 0.01"))
    return f"{overall}{points}{curves}{stars}, corrected within each family of measures."
