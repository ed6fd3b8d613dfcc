"""The comparison of groups, as a figure for a paper."""

from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from seqdis.cli.comparison.result import LEVEL, Comparison
from seqdis.cli.figures.style import FAINT, GREY, INK, blank, colour_of, numbered, short, styled
from seqdis.core.data.sequences import Array

_MARKERS = "o^sDvPX*"
_WIDTH = 7.2
# More places than this do not fit in half of the width.
_MOST_PLACES = 12
_MOST_ANNOTATED = 8


@styled
def comparison_figure(comparison: Comparison) -> Figure:
    """Draw each unit's shares, bout lengths and styles, and how the transitions differ."""
    design, measures = comparison.design, comparison.measures
    groups, policies = np.unique(design.groups).tolist(), len(comparison.names)
    onward = measures.kind == "transition"
    tested = ~np.isnan(comparison.tests.columns()["p"].reshape(len(design.contrasts), -1))
    matrices = np.flatnonzero(tested[:, onward].any(1)).tolist()
    stacked = policies * len(groups) > _MOST_PLACES
    heights = [2.5] * (1 + stacked)
    styles = list(dict.fromkeys(measures.kind[measures.family == "style"]))
    across = 1 if stacked else 2
    heights += [2.1] * -(-len(styles) // across)
    by_unit = len(heights)
    heights += [2.3] * -(-len(matrices) // 3)
    figure = blank(_WIDTH, sum(heights) + 0.6, f"The use of each policy by {', '.join(groups)}")
    figure.set_layout_engine("constrained", h_pad=0.08, w_pad=0.08)
    rows = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    shares, bouts = (row.subplots() for row in rows[:2]) if stacked else rows[0].subplots(1, 2)
    _draw_units(shares, comparison, np.arange(policies))
    _title(shares, 0, "Share of time")
    shares.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _draw_units(bouts, comparison, policies + np.arange(policies))
    _title(bouts, 1, f"Mean bout length ({measures.kind[policies].removeprefix('bout_')})")
    for place, kind in enumerate(styles):
        axes = rows[1 + stacked + place // across].add_subplot(1, across, place % across + 1)
        _draw_units(axes, comparison, np.flatnonzero(measures.kind == kind))
        _title(axes, 2 + place, f"Style: {kind.removeprefix('style_')} (deviations)")
    if matrices:
        _draw_transitions(list(rows[by_unit:]), comparison, matrices, 2 + len(styles))
    keys = [
        Line2D([], [], linestyle="", marker=_MARKERS[index], color=colour_of(index))
        for index in range(len(groups))
    ]
    labels = [f"{short(group)} (n = {(design.groups == group).sum()})" for group in groups]
    figure.legend(
        keys, labels, loc="outside upper center", ncols=min(4, len(groups)), handletextpad=0
    )
    overall = f"Overall test: p = {comparison.overall_p:.2g}. " * bool(tested.any())
    note = (
        f"{overall}One point for each {short(comparison.unit)}; bars are means.\n"
        f"* p ≤ {LEVEL}, ** p ≤ 0.01, by permutation, corrected within each of "
        f"{', '.join(dict.fromkeys(measures.family))} (Westfall–Young)."
    )
    figure.supxlabel(note, fontsize=7.5, color=GREY)
    return figure


def _stars(p: float) -> str:
    return "**" if p <= 0.01 else "*" if p <= LEVEL else ""


def _draw_units(axes: Axes, comparison: Comparison, columns: Array) -> None:
    design, values = comparison.design, comparison.measures.values[:, columns]
    groups = np.unique(design.groups).tolist()
    room, policies = 0.8 / len(groups), np.arange(len(columns))
    centres = {group: policies + (i + 0.5) * room - 0.4 for i, group in enumerate(groups)}
    places = np.empty_like(values)
    for index, group in enumerate(groups):
        own = design.groups == group
        places[own] = centres[group] + np.linspace(-0.22, 0.22, own.sum() + 2)[1:-1, None] * room
        look: dict[str, Any] = {
            "color": colour_of(index),
            "markersize": 3.6,
            "markeredgewidth": 0,
            "alpha": 0.85,
        }
        axes.plot(places[own].ravel(), values[own].ravel(), _MARKERS[index], clip_on=False, **look)
        means = np.ma.masked_invalid(values[own]).mean(0)
        ends = centres[group] - 0.42 * room, centres[group] + 0.42 * room
        axes.hlines(means, *ends, color=INK, linewidth=1.2, zorder=3)
    p = comparison.tests.columns()["p_corrected"].reshape(len(design.contrasts), -1)[:, columns]
    tops, low = np.nan_to_num(values).max(0), min(0, 1.1 * np.nanmin(values))
    rise = 0.09 * (tops.max() - low) or 0.1
    for contrast, own_p in zip(design.contrasts, p, strict=True):
        first, second = contrast.groups
        if contrast.paired and groups.index(second) == groups.index(first) + 1:
            pairs = (np.stack([v[contrast.first], v[contrast.second]]) for v in (places, values))
            axes.plot(
                *(each.reshape(2, -1) for each in pairs), color=FAINT, linewidth=0.6, zorder=1
            )
        for policy in np.flatnonzero(own_p <= LEVEL):
            tops[policy] += rise
            span = centres[first][policy], centres[second][policy]
            axes.plot(span, [tops[policy]] * 2, color=INK, linewidth=0.7)
            stars = _stars(own_p[policy])
            axes.text(np.mean(span), tops[policy] + 0.15 * rise, stars, ha="center", va="center")
    slanted: dict[str, Any] = (
        {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if any(comparison.names) else {}
    )
    axes.set_xticks(policies, numbered(list(comparison.names)), **slanted)
    axes.set(xlabel="policy", xlim=(-0.6, len(columns) - 0.4), ylim=(low, tops.max() + rise))


def _draw_transitions(
    rows: list[SubFigure], comparison: Comparison, shown: list[int], first_panel: int
) -> None:
    """Two groups get a matrix each and their difference. More get the differences alone."""
    measures, contrasts = comparison.measures, comparison.design.contrasts
    policies, onward = len(comparison.names), measures.kind == "transition"

    def matrix(column: str, contrast: int) -> Array:
        square = np.full((policies, policies), np.nan)
        values = comparison.tests.columns()[column].reshape(len(contrasts), -1)[contrast, onward]
        square[measures.policy[onward], measures.to[onward]] = values
        return square

    panels: list[tuple[str, Array, Array | None]] = []
    if len(contrasts) == 1:
        for side, group in zip("ab", contrasts[0].groups, strict=True):
            panels.append((f"Next policy (%), {short(group, 12)}", matrix(f"mean_{side}", 0), None))
    for index in shown:
        first, second = (short(group, 10) for group in contrasts[index].groups)
        panels.append(
            (
                f"{second} − {first} (% points)",
                matrix("difference", index),
                matrix("p_corrected", index),
            )
        )
    # A scale that hugged small differences would make noise look like a finding.
    reach = max(0.5, *(np.nanmax(np.abs(cells)) for _, cells, p in panels if p is not None))
    ticks = range(0, policies, -(-policies // _MOST_ANNOTATED))
    for place, (title, cells, p) in enumerate(panels):
        axes = rows[place // 3].add_subplot(1, 3, place % 3 + 1)
        shades, low, high = ("Blues", 0, 1) if p is None else ("PuOr_r", -reach, reach)
        image = axes.imshow(cells, shades, vmin=low, vmax=high, aspect="auto", interpolation="none")
        axes.set(xlabel="to", ylabel="from", xticks=ticks, yticks=ticks, frame_on=False)
        axes.tick_params(length=0)
        _title(axes, first_panel + place, title)
        if not (numbers := policies <= _MOST_ANNOTATED):
            axes.figure.colorbar(image, aspect=30, format=PercentFormatter(1, decimals=0))
        for row, column in np.argwhere(~np.isnan(cells)):
            percent = round(100 * cells[row, column])
            text = f"{percent:+}".replace("-", "−") if p is not None and percent else str(percent)
            stars = "" if p is None else _stars(p[row, column])
            # A small cell has room for one sign.
            if text := text + stars if numbers else stars[:1]:
                ink = "white" if abs(cells[row, column]) > 0.6 * high else INK
                size = 8 if policies <= 5 else 6
                axes.text(column, row, text, ha="center", va="center", color=ink, size=size)


def _title(axes: Axes, panel: int, title: str) -> None:
    axes.set_title(title, fontsize=9)
    letter = ascii_lowercase[panel : panel + 1]
    axes.annotate(
        letter, (0, 1), (-16, 6), "axes fraction", "offset points", weight="bold", size=11
    )
