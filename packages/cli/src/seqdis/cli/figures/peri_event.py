"""Peri-event averages with their confidence bands, as a figure for a paper."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from seqdis.cli.comparison.permutation import ALPHA, CONFIDENCE
from seqdis.cli.figures.style import FAINT, GREY, blank, colour_of, short, styled
from seqdis.cli.peri_event.result import PeriEvent
from seqdis.core import InputError
from seqdis.core.inference.policy_schedule import expand

_ACROSS, _MAX_PANELS = 4, 128
_PANEL_WIDTH, _PANEL_HEIGHT = 1.8, 1.35
_MAX_HEADROOM = 2.5
_DASHES: tuple[Any, ...] = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))


@styled
def events_figure(result: PeriEvent, policies: Sequence[int | str] | None = None) -> Figure:
    """Draw a panel for each policy and each event or signal, with a line for each group.

    Args:
        policies: Those to draw, by number or name. By default all.
    """
    if policies and result.events and result.signals:
        raise InputError("--policy does not apply to a signal around events.")
    names, count = result.policies, len(result.policies)
    chosen = [expand(str(one), count, 1, names).item() for one in policies or range(count)]
    by_policy = {k: short(names[k]) or f"policy {k}" for k in chosen}
    signals = [short(name) for name in result.signals or ()]
    if result.events is None:
        blocks = [f"{name} around the onsets of each policy" for name in signals]
        titles, axis = by_policy, "time from onset (s)"
    else:
        what = "Signals" if signals else "Share of each policy"
        blocks = [f"{what} around {short(name)}" for name in result.events]
        titles, axis = dict(enumerate(signals)) or by_policy, "time from event (s)"
    if (panel_count := len(blocks) * len(titles)) > _MAX_PANELS:
        raise InputError(
            f"{panel_count} panels are past a figure's limit of {_MAX_PANELS}. Write a table, "
            "choose with --policy, or give fewer events or channels."
        )
    down = math.ceil(len(titles) / _ACROSS)
    across = math.ceil(len(titles) / down)
    height = len(blocks) * (down * _PANEL_HEIGHT + 0.55) + 0.8
    figure = blank(max(across, 3) * _PANEL_WIDTH, height, "; ".join(blocks))
    parts = figure.subfigures(len(blocks), squeeze=False)[:, 0]
    for block, part in enumerate(parts):
        part.suptitle(blocks[block], x=0.01, ha="left", fontweight="bold", fontsize=10)
        part.supxlabel(axis, fontsize=9)
        # Only the panels of one signal have one unit.
        panels = part.subplots(down, across, squeeze=False, sharey=result.events is None).ravel()
        for axes, (panel, title) in zip(panels, titles.items(), strict=False):
            _draw(axes, result, *((panel, block) if result.events is None else (block, panel)))
            axes.set_title(title, fontsize=9)
        for axes in panels[len(titles) :]:
            axes.remove()
    keys = [
        Line2D([], [], color=colour_of(n), linestyle=_DASHES[n % 4])
        for n in range(len(result.groups))
    ]
    labels = [
        f"{short(group) or 'mean'} (n = {units.max()})"
        for group, units in zip(result.groups, result.units, strict=True)
    ]
    keys, labels = [*keys, Line2D([], [], color=GREY, linestyle=":")], [*labels, "shifted events"]
    figure.legend(keys, labels, loc="outside upper center", ncols=min(len(keys), _ACROSS))
    note = (
        f"Bands are {CONFIDENCE:.0%} intervals, with one sample for each {short(result.unit)}.\n"
        f"Bars: p ≤ {ALPHA} against shifted events, corrected for all lags, panels and groups."
    )
    figure.supxlabel(note, fontsize=7.5, color=GREY)
    return figure


def _draw(axes: Axes, result: PeriEvent, kind: int, curve: int) -> None:
    edges, groups = result.edges, len(result.groups)
    lags = (edges[:-1] + edges[1:]) / 2
    axes.axvline(0, color=FAINT, linewidth=0.8, zorder=0)
    for group in range(groups):
        own, colour = (group, kind, curve), colour_of(group)
        axes.fill_between(
            lags, result.low[own], result.high[own], color=colour, alpha=0.18, linewidth=0
        )
        axes.plot(
            lags, result.shifted[own], ":", color=colour if groups > 1 else GREY, linewidth=0.8
        )
        axes.plot(lags, result.mean[own], color=colour, linestyle=_DASHES[group % 4], linewidth=1.1)
        top = 1 - 0.04 * group
        axes.fill_between(
            edges.repeat(2)[1:-1],
            top - 0.025,
            top,
            where=(result.p[own] <= ALPHA).repeat(2).tolist(),
            color=colour,
            linewidth=0,
            transform=axes.get_xaxis_transform(),
        )
    axes.set_xlim(edges[0], edges[-1])
    axes.locator_params("x", nbins=4, steps=[1, 2, 5, 10])
    axes.margins(y=0.08 + 0.04 * groups)
    if result.signals is None:
        # With few animals a band reaches 100%, and would flatten every curve.
        highest = np.nanmax(result.mean[:, kind, curve], initial=0)
        axes.set_ylim(0, max(min(axes.get_ylim()[1], _MAX_HEADROOM * highest), 0.05))
        axes.set_yticks([tick for tick in axes.get_yticks() if tick <= min(1, axes.get_ylim()[1])])
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if not np.isfinite(result.mean[:, kind, curve]).any():
        axes.text(0.5, 0.5, "no events", color=GREY, ha="center", transform=axes.transAxes)
