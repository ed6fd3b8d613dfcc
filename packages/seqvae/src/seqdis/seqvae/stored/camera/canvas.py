"""A mosaic of the context frames, aligned to the last and extended by mirroring."""

from typing import Self

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, pad

from seqdis.core.blocks.warps import blurred, from_offsets, sample, seen, shrunk, sources

# Of the frame's longer side. What lies further out is smooth, and repeats the canvas's edge.
_MARGIN = 0.5
# Detail is what an average down to this many pixels loses.
_COARSE = 32
# A picture that is magnified, shrunk or squeezed more than this is no longer worth drawing.
_MAX_STRAIN = 2.0


@frozen(eq=False)
class Canvas:
    """The last frame, with a margin.

    Attributes:
        layers: (B, C + 1, H + 2m, W + 2m) the picture, filled in smoothly, and where it is known.
    """

    layers: Tensor

    @classmethod
    def of(cls, frames: Tensor, clear: Tensor, warps: Tensor) -> Self:
        """Lay each frame (B, T, C, H, W) behind those after it.

        Args:
            clear: (B, T, 1, H, W) 1 where a frame shows the scene, and else 0.
            warps: (B, T, 3, 3) that lead into each frame.
        """
        height, width = frames.shape[-2:]
        margin = round(_MARGIN * max(height, width))
        masked = torch.cat([frames * clear, clear], 2)
        layers, back = pad(masked[:, -1], [margin] * 4), warps[:, -1]
        for step in reversed(range(frames.shape[1] - 1)):
            at = sources(back, height, width, margin)
            inside = at.abs().amax(1, keepdim=True) < 1
            layers = layers + (1 - layers[:, -1:]) * inside * sample(masked[:, step], at)
            back = warps[:, step] @ back
        known = layers[:, -1:]
        return cls(torch.cat([filled(layers[:, :-1], known), known], 1))

    def read(self, at: Tensor, mode: str = "bilinear") -> tuple[Tensor, Tensor]:
        """Return the picture and where it is known, for S views (B · S, 2, H, W) of each canvas."""
        height, width = at.shape[-2:]
        x, y = at.unbind(1)
        x, y = x * (width / self.layers.shape[-1]), y * (height / self.layers.shape[-2])
        stacked = torch.stack([each.reshape(len(self.layers), -1, width) for each in (x, y)], 1)
        read = sample(self.layers, stacked, "border", mode)
        views = read.unflatten(2, (-1, height)).transpose(1, 2).flatten(0, 1)
        return views[:, :-1], views[:, -1:].clamp(0, 1) * seen(torch.stack([x, y], 1))


def filled(weighted: Tensor, known: Tensor) -> Tensor:
    """Fill a picture's holes by push-pull interpolation. `weighted` is multiplied by `known`."""
    if max(known.shape[-2:]) == 1:
        return weighted / (known + 1e-9)
    coarse = avg_pool2d(blurred(torch.cat([weighted, known], 1)), 2, ceil_mode=True)
    share = coarse[:, -1:]
    trusted = (2 * share).clamp(max=1)
    smooth = filled(coarse[:, :-1] * trusted / (share + 1e-9), trusted)
    return weighted + (1 - known) * interpolate(smooth, known.shape[-2:], mode="bilinear")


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
    return warps.where(strain[:, None, None] < _MAX_STRAIN, shifts)
