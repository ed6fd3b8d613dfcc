"""The ethogram: a row for each recording, coloured by policy along its time."""

import numpy as np
from attrs import evolve
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from seqdis.cli.figures.seconds import readable
from seqdis.cli.figures.style import blank, colour_of, numbered, policy_titles, short, styled
from seqdis.core import Run
from seqdis.core.data.even_sample import even_sample
from seqdis.core.data.on_disk import read_rows
from seqdis.core.inference.segments import Segments
from seqdis.core.reading.dataset import Data

_COLUMNS = 2000
_MOST_ROWS = 12
_MOST_KEYS = 24


def ethogram_figure(run: Run, data: Data | None = None) -> Figure:
    """Show the policy of every step of `data`, or of the held-out data, recording by recording."""
    segments = run.segment(evolve(run.read(data), covers=None), styles=False)
    return draw_ethogram(segments, policy_titles(run, segments.probability.shape[1]))


@styled
def draw_ethogram(segments: Segments, titles: list[str], width: float = 7.2) -> Figure:
    """Gaps are closed up. A step without a policy is white."""
    shown, starts = even_sample(len(segments.ids), _MOST_ROWS), segments.lengths.cumsum()
    lengths, in_bout = segments.lengths[shown], segments.in_bout
    longest = int(lengths.max())
    steps = np.arange(min(longest, _COLUMNS)) * longest // min(longest, _COLUMNS)
    cells = np.full((len(shown), len(steps)), -1)
    for row, first, length in zip(cells, starts[shown] - lengths, lengths, strict=True):
        rows = first + steps[steps < length]
        row[: len(rows)] = np.where(in_bout[rows], read_rows(segments.policy, rows), -1)
    colours = np.array([*(to_rgb(colour_of(k)) for k in range(len(titles))), (1, 1, 1)])
    end, unit = (
        (longest, "steps") if segments.seconds is None else (longest * segments.seconds[0], "s")
    )
    size, unit = readable(end, unit)
    end /= size
    counts = np.bincount(cells[cells >= 0], minlength=len(titles))
    keyed = sorted(k for k in np.argsort(-counts, kind="stable")[:_MOST_KEYS] if counts[k])
    names = [numbered(titles)[k] for k in keyed]
    across = max(1, int(width / (0.4 + 0.06 * max(map(len, names), default=0))))
    height = 0.55 + max(0.17 * len(shown), 0.5) + 0.17 * -(-len(keyed) // across)
    figure = blank(width, height, "The policy of each recording over time")
    axes = figure.subplots()
    axes.imshow(colours[cells], aspect="auto", interpolation="none", extent=(0, end, len(shown), 0))
    axes.hlines(range(1, len(shown)), 0, end, "white", linewidth=2)
    axes.set_yticks(np.arange(len(shown)) + 0.5, [short(name) for name in segments.ids[shown]])
    some = f", in {len(shown)} of {len(segments.ids):,} recordings" * (len(shown) < len(starts))
    axes.set(xlabel=f"recorded time ({unit}){some}", frame_on=False)
    axes.tick_params(axis="y", length=0, labelsize=8)
    keys = [Patch(color=colour_of(k)) for k in keyed]
    look = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1, "labelspacing": 0.3}
    figure.legend(keys, names, loc="outside lower center", ncols=across, fontsize=8, **look)
    return figure
