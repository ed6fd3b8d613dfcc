"""A grid film for each policy in turn: example bouts, aligned at their onsets."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from seqdis.cli.figures.style import GREY, INK, colour_of, short
from seqdis.cli.films.footage import HEADER_HEIGHT, Footage, draw_header
from seqdis.cli.report.markup import counted
from seqdis.cli.times import time_text
from seqdis.core import InputError
from seqdis.core.data.on_disk import Spool, read_rows, reduced
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Bouts, Segments
from seqdis.data.writers.films import MARGIN, Film, font, playback
from seqdis.seqvae.metrics.label_table import percent

_SECONDS_BEFORE, _SECONDS_AFTER = 0.5, 2.0
_CAPTION = 14


def grid_film(
    footage: Footage,
    segments: Segments,
    titles: list[str],
    policies: list[int] | None,
    examples: int,
    width: int,
) -> Film:
    bouts = segments.bouts()
    steps = np.bincount(bouts.policy, bouts.duration, len(titles))
    wanted = np.argsort(-steps, kind="stable").tolist() if policies is None else policies
    chosen = {one: _typical(segments, bouts, one, examples) for one in wanted if steps[one]}
    absent = ", ".join(str(policy) for policy in wanted if not steps[policy])
    if not chosen:
        raise InputError(f"The data has no bout of policy {absent}, so there is nothing to film.")
    stride, rate = playback(footage.sequences.rate or footage.description.rate)
    lags = stride * np.arange(-round(_SECONDS_BEFORE * rate), round(_SECONDS_AFTER * rate))
    cells = max(map(len, chosen.values()))

    def frames() -> Iterator[Image.Image]:
        for policy, own in chosen.items():
            share, count = percent(steps[policy] / steps.sum()), (bouts.policy == policy).sum()
            heading = f"Policy {titles[policy]}", f"{share} of the time, {counted(count, 'bout')}"
            yield from _grid(footage, bouts, own, lags, _Layout(cells, width), heading)

    notices = [f"The data has no bout of policy {absent}."] * bool(absent)
    return Film(frames=frames, length=len(chosen) * len(lags), rate=rate, notices=tuple(notices))


def _typical(segments: Segments, bouts: Bouts, policy: int, most: int) -> Array:
    """Choose confident, well-tracked, long bouts: each sequence's best, then its next best."""
    own = np.flatnonzero(bouts.policy == policy)
    first, duration = bouts.first[own], bouts.duration[own]
    edges = np.union1d(0, np.r_[first, first + duration])
    edges = edges[edges < len(segments.policy)]
    confidence = reduced(np.add, segments.probability, edges, lambda block: block[:, policy])
    lost = reduced(np.add, segments.missing, edges)
    quality = (confidence - lost)[np.searchsorted(edges, first)] / duration
    quality += np.minimum(duration / np.quantile(duration, 0.75), 1)
    order = np.argsort(-quality, kind="stable")
    owners, taken = segments.owners(first), dict[int, int]()
    turns = []
    for owner in owners[order].tolist():
        turns.append(taken.setdefault(owner, 0))
        taken[owner] += 1
    return own[order[np.argsort(turns, kind="stable")[:most]]]


class _Layout:
    """Square cells, in half as many columns again as rows."""

    def __init__(self, cells: int, width: int) -> None:
        columns = math.ceil(cells / round(math.sqrt(cells / 1.5)))
        across = (width - MARGIN) // max(columns, 2)
        down, self.side = across + _CAPTION, across - MARGIN
        self.size = width, HEADER_HEIGHT + math.ceil(cells / columns) * down
        self.corners = [
            (MARGIN + cell % columns * across, HEADER_HEIGHT + cell // columns * down)
            for cell in range(cells)
        ]


def _grid(
    footage: Footage,
    bouts: Bouts,
    chosen: Array,
    lags: Array,
    layout: _Layout,
    heading: tuple[str, str],
) -> Iterator[Image.Image]:
    """A frame in the policy's colour is round each example for as long as its bout lasts."""
    policy, side, onset = int(bouts.policy[chosen[0]]), layout.side, int((lags < 0).sum())
    colour, page = colour_of(policy), Image.new("RGB", layout.size, "white")
    pen, (title, about) = ImageDraw.Draw(page), heading
    draw_header(pen, title, colour)
    pen.text((MARGIN + 40 + font(18).getlength(title), 21), about, GREY, font(12), "lm")
    stretches, times = Part.of(footage.sequences), footage.sequences.step_times
    # One example is decoded at a time, and waits on disk for the others.
    spool = Spool()
    for bout, (left, top) in zip(chosen, layout.corners, strict=False):
        first = bouts.first[bout]
        within = np.searchsorted(stretches.starts, first, side="right") - 1
        start = stretches.starts[within]
        rows = (first + lags).clip(start, start + stretches.lengths[within] - 1)
        spool.append(np.array([list(footage.pictures(rows, (side, side), onset))]))
        time = time_text(times[first], 2)
        caption = f"{short(bouts.ids[bout], max(4, side // 6 - len(time) - 3))} at {time}"
        pen.text((left, top + side + 2), caption, GREY, font(10))
    cells = spool.array()
    for step, lag in enumerate(lags):
        frame = page.copy()
        pen = ImageDraw.Draw(frame)
        now = read_rows(cells[:, step], slice(None))
        for pixels, bout, (left, top) in zip(now, chosen, layout.corners, strict=False):
            frame.paste(Image.fromarray(pixels), (left, top))
            if 0 <= lag < bouts.duration[bout]:
                pen.rectangle((left, top, left + side - 1, top + side - 1), None, colour, 4)
        _draw_clock(pen, layout.size[0], step / len(lags), onset / len(lags), colour)
        yield frame


def _draw_clock(
    pen: ImageDraw.ImageDraw, width: int, now: float, onset: float, colour: str
) -> None:
    """A bar along the top, which takes the policy's colour where the bouts start."""
    pen.rectangle((0, 0, width * now, 3), colour)
    pen.rectangle((0, 0, width * min(now, onset), 3), GREY)
    pen.rectangle((width * onset - 1, 0, width * onset + 1, 7), INK)
