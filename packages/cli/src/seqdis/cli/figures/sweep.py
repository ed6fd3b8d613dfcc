"""One metric over the runs of a sweep."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seqdis.cli.figures.style import INK, MARKERS, blank, colour_of, short, styled
from seqdis.cli.stored import sweep_record
from seqdis.core import InputError
from seqdis.core.errors import suggest


def sweep_figure(folder: str | os.PathLike[str], metric: str, key: str | None = None) -> Figure:
    """Plot a metric against a swept key, by default the first, or against the seed if none is."""
    runs = sweep_record(Path(folder))["runs"]
    keys = list(runs[0]["settings"])
    if metric not in (metrics := {name for run in runs for name in run["numbers"]}):
        raise InputError(f"{folder} has no metric '{metric}'. {suggest(metric, metrics)}")
    if key is not None and key not in keys:
        raise InputError(f"{folder} did not sweep '{key}'. {suggest(key, keys)}")
    return draw_sweep(runs, metric, key or next(iter(keys), None))


@styled
def draw_sweep(runs: list[dict[str, Any]], metric: str, key: str | None) -> Figure:
    """A dot is a run. A line joins the means of runs that agree in every other key."""

    def setting(run: dict[str, Any]) -> str:
        return str(run["settings"][key] if key else run["seed"])

    places = {value: place for place, value in enumerate(dict.fromkeys(map(setting, runs)))}
    lines: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for run in runs:
        if metric in run["numbers"]:
            lines[", ".join(f"{k}={v}" for k, v in run["settings"].items() if k != key)].append(run)
    named = 1 < len(lines) <= len(MARKERS)
    figure = blank(3.3, 2.3 + 0.17 * len(lines) * named, f"{metric} against {key or 'the seed'}")
    axes = figure.subplots()
    last_seed = max(run["seed"] for run in runs)
    for index, (name, members) in enumerate(lines.items()):
        at = np.array([places[setting(run)] for run in members])
        values = np.array([run["numbers"][metric] for run in members])
        seeds = np.array([run["seed"] for run in members])
        spread = at + (0.2 * (seeds / last_seed - 0.5) if key and last_seed else 0)
        colour, marker = colour_of(index), MARKERS[index % len(MARKERS)]
        axes.plot(
            spread, values, marker, color=colour, markersize=4, alpha=0.8, label=short(name, 40)
        )
        means = [values[at == place].mean() if key else values.mean() for place in np.unique(at)]
        axes.plot(np.unique(at), means, color=colour, linewidth=1.2)
        chosen = np.array([run["chosen"] for run in members])
        axes.plot(spread[chosen], values[chosen], "o", markersize=11, color=INK, fillstyle="none")
    every = -(-len(places) // 8)
    axes.set_xticks(range(0, len(places), every), [short(name, 12) for name in places][::every])
    axes.set(
        title=short(metric, 40), xlabel=short(key or "seed", 40), xlim=(-0.4, len(places) - 0.6)
    )
    axes.margins(y=0.12)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.ticklabel_format(axis="y", useOffset=False)
    if named:
        figure.legend(loc="outside lower left", fontsize=8, labelspacing=0.2)
    return figure
