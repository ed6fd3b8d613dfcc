"""Training and validation loss curves."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seqdis.cli.figures.style import blank, colour_of, short, styled
from seqdis.cli.stored import log_of
from seqdis.core import InputError, Run

_ROUND = [1, 2, 5, 10]


@styled
def loss_figure(run: Run, stage: str | None = None, term: str = "loss") -> Figure:
    """Plot one term of `metrics.jsonl` through a stage, by default the last."""
    log = log_of(run)
    stage = stage or (log[-1]["stage"] if log else "")
    records = [record for record in log if record["stage"] == stage]
    if not any(term in record for record in records):
        raise InputError(f"{run.path} logged no '{term}' in the stage '{stage}'.")
    figure = blank(3.3, 2.2, f"The {term} at each step of the stage {stage}")
    axes = figure.subplots()
    for index, (name, key) in enumerate([("training", term), ("validation", f"validation_{term}")]):
        if points := [(record["step"], record[key]) for record in records if key in record]:
            marker = "o" if index else "." if len(points) < 3 else ""
            line, (x, y) = "--" if index else "-", zip(*points, strict=True)
            axes.plot(x, y, marker + line, markersize=4, color=colour_of(index), label=name)
    axes.set(title=short(stage), xlabel="step", ylabel=short(term), xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=_ROUND))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND))
    axes.legend()
    return figure
