"""A source of frames, and the rules that bring all sources to one size and one rate."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from attrs import frozen

from seqdis.core.data.layout import GAP
from seqdis.core.data.sequences import Array

WHITE_16 = 2**16 - 1
Frames = Callable[[int, int], Iterator[tuple[float, Array]]]


class UnreadableClipError(Exception):
    """One clip cannot be used. The message says why, in words that follow its name."""


@frozen(kw_only=True)
class Clip:
    """A video that has been opened, but not decoded.

    Attributes:
        height: With `width`, its size as a player shows it.
        rate: Frames per second, if it has times.
        length: About how many frames it has.
        frames: Yields each frame's time in seconds and its RGB pixels, at a height and width.
        deep_frames: The same in the file's own values, RGB or grey, if it has more than 8 bits.
        white: The value of those that `frames` shows as white. None if their type has no white.
        notices: What was assumed in reading it.
    """

    height: int
    width: int
    rate: float | None
    length: int
    frames: Frames
    deep_frames: Frames | None = None
    white: int | None = None
    notices: tuple[str, ...] = ()


@frozen(kw_only=True, eq=False)
class Step:
    """A frame at the common rate. `frame` is its number in the file, or None for a repeat."""

    pixels: Array
    frame: int | None
    after_gap: bool = False


def common_size(clips: Sequence[Clip], longest: int) -> tuple[int, int]:
    """Shrink the commonest size, keeping its proportions, until no side is past `longest`."""
    counts = Counter((clip.height, clip.width) for clip in clips)
    height, width = max(counts, key=lambda size: (counts[size], size))
    scale = min(1, longest / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def common_rate(clips: Sequence[Clip]) -> float | None:
    """Take the commonest rate, and of equally common ones the lowest."""
    rates = sorted(clip.rate for clip in clips if clip.rate)
    counts = Counter(f"{rate:.2g}" for rate in rates)
    if not counts:
        return None
    alike = [rate for rate in rates if f"{rate:.2g}" == counts.most_common(1)[0][0]]
    return alike[len(alike) // 2]


def letterboxed(clip: Clip, height: int, width: int) -> Iterator[tuple[float, Array]]:
    """Scale each frame to fit, keeping its proportions, and centre it on black."""
    scale = min(height / clip.height, width / clip.width)
    inner = [max(1, round(scale * clip.height)), max(1, round(scale * clip.width))]
    # One pixel is only the rounding of the common size.
    rows, columns = (
        side if side - own <= 1 else own for side, own in zip((height, width), inner, strict=True)
    )
    top, left = (height - rows) // 2, (width - columns) // 2
    for seconds, pixels in clip.frames(rows, columns):
        page = np.zeros((height, width, 3), np.uint8)
        page[top : top + rows, left : left + columns] = pixels
        yield seconds, page


def resampled(
    frames: Iterator[tuple[float, Array]], own_rate: float | None, rate: float | None
) -> Iterator[Step | None]:
    """Yield the first frame of each period, repeats for empty periods, and None for the others."""
    if not (own_rate and rate):
        yield from (Step(pixels=pixels, frame=number) for number, (_, pixels) in enumerate(frames))
        return
    # Half a frame of slack keeps a frame whose time was rounded in its own period.
    slack = 0.5 * min(1, rate / own_rate)
    longest_pause = GAP * max(1, rate / own_rate)
    start, last, shown = None, -1, None
    for number, (seconds, pixels) in enumerate(frames):
        start = seconds if start is None else start
        period = math.floor((seconds - start) * rate + slack)
        if period <= last:
            yield None
            continue
        gap = period - last > longest_pause
        if shown is not None and not gap:
            yield from [Step(pixels=shown, frame=None)] * (period - last - 1)
        yield Step(pixels=pixels, frame=number, after_gap=gap)
        last, shown = period, pixels
