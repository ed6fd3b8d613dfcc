"""Patchify (space-to-depth) and its inverse."""

import math

from torch import Tensor
from torch.nn import functional

from seqdis.core import DataDescription

_GRID_SIDE = 9


def patch_size(description: DataDescription) -> int:
    """Return a side that cuts a frame into about 9×9 patches, exactly if it can."""
    _, height, width = description.shape
    wanted = max(2, round(math.sqrt(height * width) / _GRID_SIDE))
    divisors = [side for side in range(1, 2 * wanted) if height % side == width % side == 0]
    nearest = min(divisors, key=lambda side: abs(math.log(side / wanted)))
    # Padding would put a seam into a toroidal frame.
    return nearest if description.wraps or abs(nearest - wanted) <= 1 < nearest else wanted


def to_patches(frames: Tensor, size: int) -> Tensor:
    """Map (..., C, H, W) to (..., C·size², ⌈H/size⌉, ⌈W/size⌉) in channels-last memory."""
    height, width = frames.shape[-2:]
    if height % size or width % size:
        frames = functional.pad(frames, (0, -width % size, 0, -height % size))
    blocks = frames.unflatten(-1, (-1, size)).unflatten(-3, (-1, size))  # (..., C, h, s, w, s)
    return blocks.movedim((-4, -2), (-5, -4)).flatten(-3).movedim(-1, -3)


def from_patches(patches: Tensor, size: int, height: int, width: int) -> Tensor:
    """Undo `to_patches`."""
    blocks = patches.unflatten(-3, (-1, size, size))  # (..., C, s, s, h, w)
    frames = blocks.movedim((-2, -1), (-4, -2)).flatten(-2).flatten(-3, -2)
    return frames[..., :height, :width]
