"""Scenery for where the camera has never looked: the last frame, mirrored without end."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from seqdis.core.blocks.warps import blurred, from_offsets, sample, shrunk, sources

# Detail is what an average down to this many pixels loses.
_COARSE = 32
# A picture that is magnified, shrunk or squeezed more than this is no longer worth drawing.
_MOST_STRAIN = 2.0


def detail_of(scene: Tensor) -> Tensor:
    """Return the fine texture of frames (B, C, H, W)."""
    coarse = blurred(shrunk(scene, _COARSE))
    return scene - interpolate(coarse, scene.shape[-2:], mode="bilinear")


def mirrored(scene: Tensor, warps: Tensor) -> Tensor:
    """Return the views (B, S, C, H, W) that warps (B, S, 3, 3) have of frames (B, C, H, W)."""
    at = sources(warps.flatten(0, 1), *scene.shape[-2:])
    views = sample(scene.repeat_interleave(warps.shape[1], 0), at, "reflection", "bicubic")
    return views.unflatten(0, warps.shape[:2])


def eased(warps: Tensor) -> Tensor:
    """Keep only the shift of those warps (B, 3, 3) that strain the picture too much."""
    strain = torch.linalg.svdvals(warps[:, :2, :2]).log().abs().amax(1).exp()
    shifts = from_offsets(pad(warps[:, :2, 2:], (2, 0)))
    return warps.where(strain[:, None, None] < _MOST_STRAIN, shifts)
