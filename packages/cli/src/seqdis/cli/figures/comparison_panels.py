"""The panels of the comparison of groups. Each draws into its own part of the figure."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator

from seqdis.cli.comparison.permutation import ALPHA
from seqdis.cli.comparison.result import Comparison
from seqdis.cli.figures.style import FAINT, INK, MARKERS, SLANTED, colour_of, short
from seqdis.cli.times import readable
from seqdis.core.data.sequences import Array

LONGEST_NAME = 18
_MAX_ANNOTATED = 8
_MAX_TICKS = 32


def units(comparison: Comparison, kind: str, title: str, place: SubFigure) -> None:
    """Draw each unit's value of one measure by policy and group, and the groups' means."""
    design, columns, axes = comparison.design, comparison.measures.kind == kind, place.subplots()
    values = comparison.measures.values[:, columns] * (100 if kind == "share" else 1)
    groups, policies = np.unique(design.groups).tolist(), np.arange(columns.sum())
    room = 0.8 / len(groups)
    centres = {group: policies + (i + 0.5) * room - 0.4 for i, group in enumerate(groups)}
    places = np.empty_like(values)
    look: dict[str, Any] = {"markersize": 2.8, "markeredgewidth": 0, "alpha": 0.85}
    for index, group in enumerate(groups):
        own = design.groups == group
        places[own] = centres[group] + np.linspace(-0.22, 0.22, own.sum() + 2)[1:-1, None] * room
        points = places[own].ravel(), values[own].ravel(), MARKERS[index]
        axes.plot(*points, color=colour_of(index), clip_on=False, **look)
        ends = centres[group] - 0.42 * room, centres[group] + 0.42 * room
        axes.hlines(np.ma.masked_invalid(values[own]).mean(0), *ends, INK, linewidth=1, zorder=3)
    tops, low = np.nan_to_num(values).max(0), min(0, 1.1 * np.nan_to_num(values).min())
    rise = 0.1 * (tops.max() - low) or 0.1
    for contrast, p in zip(design.contrasts, _column(comparison, "p_corrected"), strict=True):
        first, second = contrast.groups
        if contrast.paired and groups.index(second) == groups.index(first) + 1:
            pairs = (np.stack([v[contrast.first], v[contrast.second]]) for v in (places, values))
            axes.plot(*(each.reshape(2, -1) for each in pairs), FAINT, linewidth=0.5, zorder=1)
        for policy in np.flatnonzero(p[columns] <= ALPHA):
            tops[policy] += rise
            span, stars = (
                (centres[first][policy], centres[second][policy]),
                _stars(p[columns][policy]),
            )
            axes.plot(span, [tops[policy]] * 2, color=INK, linewidth=0.6)
            axes.text(np.mean(span), tops[policy] + 0.15 * rise, stars, ha="center", va="center")
    every = -(-len(policies) // _MAX_TICKS)
    crowded = len(policies) > 5 * place.bbox.width / place.dpi
    turned = {"rotation": 90} if crowded else SLANTED if any(comparison.names) else {}
    axes.set_xticks(policies[::every], _titles(comparison)[::every], **turned)
    axes.set(title=title, xlabel="policy", xlim=(-0.6, len(policies) - 0.4))
    axes.set_ylim(low, tops.max() + rise)


def time_course(comparison: Comparison, across: int, place: SubFigure) -> None:
    """Draw each policy's share by bin: the mean over a group's units, and its standard error."""
    assert comparison.bins
    design, measures, length = comparison.design, comparison.measures, comparison.bins.length
    policies, columns = len(comparison.names), measures.bin >= 0
    shares = np.ma.masked_invalid(100 * measures.values[:, columns])
    shares = shares.reshape(len(shares), policies, -1)
    p = np.fmin.reduce(_column(comparison, "p_corrected"))[columns].reshape(policies, -1)
    size, unit = readable(length * p.shape[1], comparison.bins.unit)
    length /= size
    middles = length * (np.arange(p.shape[1]) + 0.5)
    for policy, title in enumerate(_titles(comparison)):
        axes = place.add_subplot(-(-policies // across), across, policy + 1)
        for index, group in enumerate(np.unique(design.groups)):
            own = shares[design.groups == group, policy]
            mean, error = own.mean(0), own.std(0, ddof=1) / np.ma.sqrt(own.count(0))
            look: dict[str, Any] = {"color": colour_of(index), "markevery": -(-len(middles) // 12)}
            axes.plot(middles, mean, marker=MARKERS[index], markersize=2.2, linewidth=0.9, **look)
            band = mean - error, mean + error
            axes.fill_between(middles, *band, color=colour_of(index), alpha=0.2, linewidth=0)
        top = axes.get_ylim()[1]
        for middle in middles[p[policy] <= ALPHA]:
            axes.text(middle, 1.04 * top, "*", ha="center", va="center")
        named = title if comparison.names[policy] else f"policy {title}"
        axes.set(title=named, xlim=(0, length * p.shape[1]), ylim=(0, 1.15 * top))
        axes.tick_params(labelbottom=policy >= policies - across)
        for axis, ticks in ((axes.xaxis, 2 if length * p.shape[1] > 999 else 4), (axes.yaxis, 4)):
            axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    place.supxlabel(f"time from the start of the recording ({unit})", size=7)
    place.supylabel("share of time (%)", size=7)


def transition_matrices(
    comparison: Comparison, *, with_groups: bool
) -> list[Callable[[SubFigure], None]]:
    """Return a panel for each difference of two groups, after theirs if they are the only two."""
    measures, contrasts = comparison.measures, comparison.design.contrasts
    policies, onward = len(comparison.names), measures.to >= 0

    def matrix(column: str, contrast: int) -> Array:
        square = np.full((policies, policies), np.nan)
        values = _column(comparison, column)[contrast, onward]
        square[measures.policy[onward], measures.to[onward]] = values
        return square

    shown = np.flatnonzero(~np.isnan(_column(comparison, "p")[:, onward]).all(1)).tolist()
    if not shown:
        return []
    panels: list[Callable[[SubFigure], None]] = []
    if len(contrasts) == 1 and with_groups:
        means = [100 * matrix(f"mean_{side}", 0) for side in "ab"]
        for cells, group in zip(means, contrasts[0].groups, strict=True):
            title = f"Next policy (%), {short(group, 16)}"
            panels.append(partial(_matrix, comparison, title, cells, None, np.nanmax(means)))
    differences = [100 * matrix("difference", index) for index in shown]
    # A scale that hugged small differences would make noise look like a finding.
    reach = max(50, np.nanmax(np.abs(differences)))
    for index, cells in zip(shown, differences, strict=True):
        first, second = (short(group, 10) for group in contrasts[index].groups)
        title = f"{'' if panels and len(contrasts) == 1 else 'Next policy, '}{second} − {first}"
        title += " (% points)"
        panels.append(
            partial(_matrix, comparison, title, cells, matrix("p_corrected", index), reach)
        )
    return panels


def _matrix(
    comparison: Comparison, title: str, cells: Array, p: Array | None, high: float, place: SubFigure
) -> None:
    """Shade percentages, or with their `p`, differences of percentages."""
    axes, policies = place.subplots(), len(cells)
    shades, low = ("Blues", 0.0) if p is None else ("PuOr_r", -high)
    image = axes.imshow(cells, shades, vmin=low, vmax=high, interpolation="none")
    ticks = range(0, policies, -(-policies // _MAX_ANNOTATED))
    axes.set(title=title, xlabel="to", ylabel="from", xticks=ticks, yticks=ticks, frame_on=False)
    axes.tick_params(length=0)
    if (numbers := policies <= _MAX_ANNOTATED) and any(comparison.names):
        axes.set_xticklabels(_titles(comparison), **SLANTED)
        axes.set_yticklabels(_titles(comparison))
    if not numbers:
        place.colorbar(image, aspect=30, shrink=0.8, pad=0.02)
    for row, column in np.argwhere(~np.isnan(cells)):
        percent = round(cells[row, column])
        text = f"{percent:+}".replace("-", "−") if p is not None and percent else str(percent)
        stars = "" if p is None else _stars(p[row, column])
        # A small cell has room for one sign.
        if text := text + stars if numbers else stars[:1]:
            ink = "white" if abs(cells[row, column]) > 0.6 * high else INK
            size = 7 if policies <= 5 else 5
            axes.text(column, row, text, ha="center", va="center", color=ink, size=size)


def _column(comparison: Comparison, name: str) -> Array:
    """Return (contrasts, Q) from the table of tests."""
    return comparison.tests.columns()[name].reshape(len(comparison.design.contrasts), -1)


def _titles(comparison: Comparison) -> list[str]:
    return [f"{k} {short(name, LONGEST_NAME)}".strip() for k, name in enumerate(comparison.names)]


def _stars(p: float) -> str:
    return "**" if p <= 0.01 else "*" if p <= ALPHA else ""
