"""Writing many clips, frame by frame, into one file of raw pixels."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from attrs import define, field

from seqdis.core.data.sequences import Array
from seqdis.data.readers.video.clip import Clip, letterboxed, resampled

# Compression tints grey video a little, so colour is a wider spread between red, green and blue.
_COLOUR_SPREAD = 12
_COLOUR_SHARE = 0.002
_LUMA = np.array([77, 150, 29], np.uint16)
_PIXELS_AT_ONCE = 2**20


@define(kw_only=True)
class Written:
    """What one clip added to the file: for each step, the fields that `Sequences` has."""

    times: list[int] = field(factory=list)
    covers: list[int] = field(factory=list)
    gaps: list[bool] = field(factory=list)
    coloured: bool = False


def write_clip(
    clip: Clip, out: BinaryIO, size: tuple[int, int], rate: float | None, *, grey: bool
) -> Written:
    """Append a clip at the common size and rate."""
    written, kept = Written(), 0
    for step in resampled(letterboxed(clip, *size), clip.rate, rate):
        if step is None:
            written.covers[kept] += 1
            continue
        if step.frame is not None:
            kept = len(written.times)
        written.times.append(written.times[kept] if step.frame is None else step.frame)
        written.covers.append(int(step.frame is not None))
        written.gaps.append(step.after_gap)
        written.coloured = written.coloured or (not grey and _has_colour(step.pixels))
        out.write((_to_grey(step.pixels) if grey else step.pixels).tobytes())
    return written


def make_grey(path: Path) -> None:
    """Turn a file of RGB pixels to grey in place."""
    with path.open("rb") as source, path.open("rb+") as out:
        while block := source.read(3 * _PIXELS_AT_ONCE):
            out.write(_to_grey(np.frombuffer(block, np.uint8).reshape(-1, 3)).tobytes())
        out.truncate()


def _has_colour(pixels: Array) -> bool:
    red, green, blue = pixels.transpose(2, 0, 1).astype(np.int16)
    spread = np.maximum(np.abs(red - green), np.abs(blue - green))
    return bool((spread > _COLOUR_SPREAD).mean() > _COLOUR_SHARE)


def _to_grey(pixels: Array) -> Array:
    return ((pixels @ _LUMA + 128) >> 8).astype(np.uint8)
