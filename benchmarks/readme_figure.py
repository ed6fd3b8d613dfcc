"""Draws the README's figure: a recording of HAPT labelled, and continued under other policies."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from measured import arguments, cost_of, measured_training

from seqdis.cli.figures.style import GREY, INK, colour_of, styled
from seqdis.core import Run, Sequences, load
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.matching import Matching

RATE, POLICIES = 50, 6
CONTEXT, HORIZON = 3 * RATE, 4 * RATE
_LINES = INK, GREY, "#a9b1bf"


def runs_of(values: Array) -> list[tuple[int, int]]:
    """Return the first step and the length of each run of equal values."""
    firsts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return list(zip(firsts.tolist(), np.diff(firsts, append=len(values)).tolist(), strict=True))


def draw_signal(axes: Axes, values: Array, width: float) -> None:
    for channel, colour in zip(values.T, _LINES, strict=True):
        axes.plot(np.arange(len(values)) / RATE, channel, color=colour, linewidth=width)
    axes.set_xlim(0, len(values) / RATE)


def draw_band(axes: Axes, title: str, policy: Array) -> None:
    """A policy below 0 leaves its steps blank."""
    for first, length in runs_of(policy):
        if policy[first] >= 0:
            span = first / RATE, (first + length) / RATE
            axes.axvspan(*span, color=colour_of(int(policy[first])), linewidth=0)
    axes.set_yticks([0.5], [title])
    axes.tick_params(left=False, bottom=False, labelbottom=False)
    axes.spines[:].set_visible(False)


@styled
def draw(run: Run, data: Sequences) -> Figure:
    labels, found = data.step_labels, run.segment(data).policy
    assert labels is not None
    names, counts = np.unique(labels[labels != ""], return_counts=True)
    common = np.isin(labels, names[np.argsort(counts)[-POLICIES:]])
    paired = Matching.of(labels[common], found[common], POLICIES)
    policy_of = {str(paired.classes[index]): policy for index, policy in paired.policy_of.items()}
    print(f"Accuracy on the six activities: {paired.hits.sum() / common.sum():.2f}")

    figure = Figure(figsize=(9, 4.6), dpi=160, layout="constrained")
    above, below = figure.subfigures(2, 1, height_ratios=(5, 4), squeeze=False)[:, 0]
    ours, theirs, signal = above.subplots(3, sharex=True, height_ratios=(1, 1, 6))
    shown = slice(0, int(data.lengths[0]))
    ours.set_title("A phone at the waist, labelled with no examples", weight="bold")
    draw_band(ours, "seqdis", found[shown])
    draw_band(theirs, "Truth", np.array([policy_of.get(name, -1) for name in labels[shown]]))
    draw_signal(signal, data.values[shown], 0.3)
    signal.set_ylabel("Acceleration, g")
    keys = [
        ours.axvspan(0, 0, color=colour_of(policy), linewidth=0, label=spelled(name))
        for name, policy in policy_of.items()
    ]
    above.legend(handles=keys, loc="outside lower center", ncols=POLICIES)

    # The middle of the first bout of walking is continued, and nothing is chosen by its looks.
    first, length = next(one for one in runs_of(labels) if spelled(labels[one[0]]) == "walking")
    start = first + (length - CONTEXT - HORIZON) // 2
    real = data.values[start : start + CONTEXT + HORIZON]
    context = data.select([0], slice(start, start + CONTEXT))
    asked = {spelled(name): policy for name, policy in policy_of.items()}
    panels = below.subplots(1, 4, sharey=True)
    below.suptitle(
        "Three real seconds of walking, continued", x=0.043, ha="left", weight="bold", size=10
    )
    draw_signal(panels[0], real, 0.7)
    panels[0].set(title="As recorded", ylabel="Acceleration, g")
    for axes, name in zip(panels[1:], ("walking", "walking downstairs", "standing"), strict=True):
        made = run.generate(context, policy=asked[name], context=CONTEXT, length=HORIZON)
        draw_signal(axes, np.r_[real[:CONTEXT], made.values], 0.7)
        axes.axvspan(
            CONTEXT / RATE, len(real) / RATE, color=colour_of(asked[name]), alpha=0.2, lw=0
        )
        axes.set_title(f"Generated: {name}")
    for axes in (signal, *panels):
        axes.xaxis.set_major_formatter("{x:g} s")
    return figure


def spelled(label: str) -> str:
    return label.lower().replace("_", " ").replace("laying", "lying")


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--figure", type=Path, default=Path("docs/images/phone.png"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    file, folder = options.data / "pose/hapt/hapt_waist_acc.csv", options.out / "readme"
    print(cost_of(measured_training(folder, "--data", file, "--fps", RATE, "--policies", POLICIES)))
    run = load(folder)
    styled(draw(run, run.read(file)).savefig)(options.figure)


if __name__ == "__main__":
    main()
