"""One rule for the whole collection, by which pictures of more than 8 bits come down to 8."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from attrs import evolve

from seqdis.core.config.recordings import FULL_RANGE
from seqdis.core.data.sequences import Array
from seqdis.data.readers.video.clip import Clip, Frames, UnreadableClipError

# Pictures that span this share of their type's range lose little by being cut to 8 bits.
_ENOUGH_SPAN = 1 / 2
# Stretched pictures would no longer match 8-bit ones beside them, so there less is enough.
_ENOUGH_BESIDE_8_BITS = 1 / 8
# At each end of a frame's values, this share may be dead or hot pixels.
_FAULTY = 0.0005


def found_levels(clips: Sequence[Clip], size: tuple[int, int]) -> tuple[float, ...]:
    """Return the values that become black and white, or `FULL_RANGE` to leave the clips alone."""
    deep = [(clip.deep_frames, clip.white) for clip in clips if clip.deep_frames]
    whites = [white or np.inf for _, white in deep]
    enough = _ENOUGH_SPAN if len(deep) == len(clips) else _ENOUGH_BESIDE_8_BITS
    low, high = np.full(2, np.inf), np.full(2, -np.inf)
    for frames, _ in deep:
        # Such a clip is named and skipped when it is written.
        with suppress(UnreadableClipError):
            for _, pixels in frames(*size):
                if (seen := pixels[np.isfinite(pixels)]).size:
                    ends = np.quantile(seen, [_FAULTY, 0, 1 - _FAULTY, 1], method="nearest")
                    low, high = np.minimum(low, ends[:2]), np.maximum(high, ends[2:])
                if high[0] - low[0] >= enough * max(whites):
                    return FULL_RANGE
    # A lone bright dot on a plain ground is no fault, but all there is to see.
    spans = [(float(a), float(b)) for a, b in zip(low, high, strict=True) if a < b]
    return spans[0] if spans else FULL_RANGE


def with_levels(clip: Clip, levels: tuple[float, ...]) -> Clip:
    if clip.deep_frames is None or levels == FULL_RANGE:
        return clip
    return evolve(clip, frames=partial(_stretched, clip.deep_frames, levels[0], levels[1]))


def levels_notices(clips: Sequence[Clip], levels: tuple[float, ...]) -> list[str]:
    if not any(clip.deep_frames for clip in clips):
        return []
    rule = (
        "by the range of their type"
        if levels == FULL_RANGE
        else f"with {levels[0]:.6g} as black and {levels[1]:.6g} as white"
    )
    return [
        f"Pictures of more than 8 bits are scaled {rule}. To choose: --set data.levels=LOW,HIGH"
    ]


def _stretched(
    frames: Frames, black: float, white: float, height: int, width: int
) -> Iterator[tuple[float, Array]]:
    for seconds, pixels in frames(height, width):
        shares = np.nan_to_num((pixels - black) / (white - black)).clip(0, 1)
        yield seconds, (255 * shares).round().astype(np.uint8)
