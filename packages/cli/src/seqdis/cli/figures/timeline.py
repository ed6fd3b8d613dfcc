"""The policy of every step: in lanes above the signal, or as an ethogram."""

import numpy as np
from attrs import evolve
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from seqdis.cli.figures.style import (
    FAINT,
    GREY,
    INK,
    blank,
    colour_of,
    numbered,
    policy_titles,
    short,
    styled,
)
from seqdis.cli.times import per_second, readable, time_name, time_text
from seqdis.core import Run, Sequences
from seqdis.core.data.on_disk import read_rows
from seqdis.core.data.sequences import Array, even_sample
from seqdis.core.inference.segments import Segments
from seqdis.core.reading.dataset import Data

_BINS = 1200
_MAX_CHANNELS = 3
_MAX_PANELS = 16
_MAX_SHARED_PANELS = 2
_MAX_NAMED_LANES = 24
# Shorter recordings share a panel, end to end.
_MIN_STEPS = 400
_MAX_PIXELS = 32
_BOUTS_UP_CLOSE = 30
_COLUMNS = 2000
_MAX_ROWS = 12
_MAX_KEYS = 24


def timeline_figure(run: Run, data: Data | None = None) -> Figure:
    """Show the first recordings of `data`, or of the held-out data, with each step's policy."""
    sequences = run.read(data)
    sequences = evolve(sequences, covers=None, rate=sequences.rate or run.description.rate)
    sequences = sequences.select(range(panels_of(sequences)[-1].stop))
    segments = run.segment(sequences)
    titles = policy_titles(run, segments.policies)
    return draw_timeline(sequences, segments, titles, spans_of(sequences, segments))


def panels_of(sequences: Sequences) -> list[range]:
    """Return the sequences that each panel shows."""
    panels, first, steps = [], 0, 0
    for index, length in enumerate(sequences.lengths.tolist()):
        steps += length
        if steps >= _MIN_STEPS or index == len(sequences) - 1:
            panels.append(range(first, index + 1))
            first, steps = index + 1, 0
    several = sum(len(panel) > 1 for panel in panels[:_MAX_PANELS]) > _MAX_SHARED_PANELS
    return panels[: _MAX_SHARED_PANELS if several else _MAX_PANELS]


@styled
def draw_timeline(
    sequences: Sequences, segments: Segments, titles: list[str], panels: list[tuple[str, slice]]
) -> Figure:
    """Each policy has a lane of its own, so that no reader depends on its colour."""
    second = per_second(sequences, None)
    lanes = 0.145 * min(len(titles), _MAX_NAMED_LANES)
    height = (lanes + 1.25) * len(panels) + 0.25
    figure = blank(10, height, "The policy of each step of the recordings, above their signal")
    # Fixed margins: solving a layout for this many axes takes longer than drawing them.
    figure.set_layout_engine("none")
    for place, (title, rows) in enumerate(panels):
        top = height - (lanes + 1.25) * place - 0.28
        above = figure.add_axes((0.15, (top - lanes) / height, 0.84, lanes / height))
        below = figure.add_axes((0.15, (top - lanes - 0.72) / height, 0.84, 0.68 / height))
        end = rows.stop - rows.start
        _draw_lanes(above, segments.policy[rows], segments.in_bout[rows], titles, end)
        if sequences.kind == "video":
            _draw_slit_scan(below, sequences.values[rows], segments.begins[rows], end)
        else:
            _draw_channels(below, sequences, rows)
        breaks = np.flatnonzero(segments.begins[rows])[1:_BINS]
        for axes in (above, below):
            across = axes.get_xaxis_transform()
            axes.vlines(breaks, 0, 1, transform=across, color=GREY, linewidth=0.5, linestyle=":")
            axes.set_xlim(0, end)
            axes.spines["left"].set_visible(False)
            axes.tick_params(axis="y", length=0, labelsize=8)
        _mark_times(below, segments.times[rows] / second if second else segments.times[rows])
        above.set_title(title, fontsize=9, pad=3, y=1)
    below.set_xlabel("time (s)" if second else time_name(sequences), labelpad=2)
    return figure


def spans_of(sequences: Sequences, segments: Segments) -> list[tuple[str, slice]]:
    """Return each panel's title and rows. Bouts too short to see get a close-up."""
    spans = []
    for panel in panels_of(sequences):
        first, last = (short(sequences.ids[index], 60) for index in (panel[0], panel[-1]))
        title = first if len(panel) == 1 else f"{len(panel)} sequences, {first} to {last}"
        spans.append(
            (title, slice(sequences.starts[panel[0]], sequences.lengths[: panel.stop].sum()))
        )
    bouts = segments.bouts()
    length, bout = sequences.lengths[0], np.median(bouts.duration) if len(bouts) else 0
    steps = max(_MIN_STEPS, int(_BOUTS_UP_CLOSE * bout))
    if length > 4 * steps:
        start = (length - steps) // 2
        title = f"Close-up of {short(sequences.ids[0], 60)}"
        spans.insert(1, (title, slice(start, start + steps)))
    return spans


def _mark_times(axes: Axes, times: Array) -> None:
    """The axis counts steps, and its ticks give their own times: round ones, if the times rise."""
    if times.dtype.kind in "iuf" and len(times) > 1 and (times[1:] > times[:-1]).all():
        rounder = MaxNLocator(8, steps=[1, 2, 5, 10], integer=times.dtype.kind != "f")
        ticks = np.array(rounder.tick_values(float(times[0]), float(times[-1])))
        ticks = ticks[(ticks >= times[0]) & (ticks <= times[-1])]
        # Those in a gap would fall on one another.
        kept = np.unique(np.searchsorted(times, ticks), return_index=True)[1]
        places = np.interp(ticks[kept], times, np.arange(len(times)))
        axes.set_xticks(places, [time_text(tick) for tick in ticks[kept]])
    else:
        steps = np.unique(np.arange(5) * len(times) // 5)
        axes.set_xticks(steps, [short(time_text(time), 26) for time in times[steps]])


def _bin_starts(steps: int) -> Array:
    return np.unique(np.arange(_BINS) * steps // _BINS)


def _draw_lanes(axes: Axes, policy: Array, shown: Array, titles: list[str], end: float) -> None:
    """Where a pixel covers many steps, it is as strong as the policy's share of them."""
    starts, policies = _bin_starts(len(policy)), len(titles)
    sizes = np.diff(starts, append=len(policy))
    counts = np.zeros((policies, len(starts)))
    np.add.at(counts, (policy, np.arange(len(starts)).repeat(sizes)), shown)
    colours = np.array([to_rgb(colour_of(k)) for k in range(policies)])[:, None]
    picture = 1 - (1 - colours) * (counts / sizes)[..., None]
    axes.imshow(picture, aspect="auto", interpolation="none", extent=(0, end, policies, 0))
    axes.hlines(np.arange(policies + 1), 0, end, color=FAINT, linewidth=0.5, clip_on=False)
    every = -(-policies // _MAX_NAMED_LANES)
    axes.set_yticks(np.arange(0, policies, every) + 0.5, numbered(titles)[::every])
    axes.set(xticks=[], frame_on=False)


def _draw_channels(axes: Axes, sequences: Sequences, rows: slice) -> None:
    count = sequences.values.shape[1]
    # The last channels of a pose are its speed and its turning.
    shown = range(count)[-3:] if sequences.anchors is not None else range(count)[:_MAX_CHANNELS]
    for lane, channel in enumerate(shown):
        values = sequences.values[rows, channel].astype(float)
        if np.isnan(values).all():
            continue
        low, high = np.nanquantile(values, [0.002, 0.998])
        level = (0.45 - 0.9 * (values - low) / (high - low or 1)).clip(-0.5, 0.5) + lane
        starts = _bin_starts(len(level))
        extremes = np.c_[np.fmin.reduceat(level, starts), np.fmax.reduceat(level, starts)]
        axes.plot(starts.repeat(2) + 0.5, extremes.ravel(), color=INK, linewidth=0.6)
    names = [short(sequences.channel_names[channel]) for channel in shown]
    axes.set_yticks(range(len(shown)), names)
    axes.set_ylim(len(shown) - 0.4, -0.6)


def _draw_slit_scan(axes: Axes, frames: Array, begins: Array, end: float) -> None:
    """Dark marks where the picture changes, across it and down it. Movement draws a slope."""
    steps = _bin_starts(len(frames))
    later = np.where(begins[steps], np.minimum(steps + 1, len(frames) - 1), steps)
    every = -(-max(frames.shape[1:3]) // _MAX_PIXELS)
    small = frames[:, ::every, ::every]
    change = np.abs(small[later].astype(np.float32) - small[np.maximum(later - 1, 0)])
    change = change.reshape(*change.shape[:3], -1).mean(-1)
    for lane, scan in enumerate((change.mean(1), change.mean(2))):
        top = np.quantile(scan, 0.995) or 1
        box = (0, end, lane + 0.46, lane - 0.46)
        axes.imshow(
            scan.T, "Greys", vmin=0, vmax=top, aspect="auto", extent=box, interpolation="none"
        )
    axes.set_yticks([0, 1], ["change, left to right", "change, top to bottom"])
    axes.set_ylim(1.5, -0.5)


def ethogram_figure(run: Run, data: Data | None = None) -> Figure:
    """Show the policy of every step of `data`, or of the held-out data, recording by recording."""
    segments = run.segment(evolve(run.read(data), covers=None), styles=False)
    return draw_ethogram(segments, policy_titles(run, segments.policies))


@styled
def draw_ethogram(segments: Segments, titles: list[str], width: float = 7.2) -> Figure:
    """Gaps are closed up. A step without a policy is white."""
    shown, starts = even_sample(len(segments.ids), _MAX_ROWS), segments.lengths.cumsum()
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
    keyed = sorted(k for k in np.argsort(-counts, kind="stable")[:_MAX_KEYS] if counts[k])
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
