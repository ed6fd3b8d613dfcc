"""An inpainting network for what a planar warp cannot draw: parallax and disocclusion."""

import torch
from attrs import frozen
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate, pad, silu

from seqdis.core.blocks.warps import from_offsets, sources
from seqdis.seqvae.stored.camera.canvas import Canvas

_WIDTHS = (16, 32, 64)
_SUMMARY, _SUMMARY_SIDE = 128, 4
# It starts as the plain warp: paint covers 5% and the flow is not bent.
_CLOSED = -3.0
_BEND = 0.3


@frozen(eq=False)
class Strokes:
    """What the painter does to N views, at its own small size.

    Attributes:
        fields: (N, 5 + C, h, w) by how much the warp's shift and the rest of it are scaled, a flow
            to add, the share that is painted over, and the paint.
    """

    fields: Tensor

    def drawn(
        self, canvas: Canvas, warps: Tensor, size: tuple[int, ...], mode: str
    ) -> tuple[Tensor, Tensor]:
        """Return frames (N, C, *size), and the share of each pixel that no context showed."""
        fields = self.fields
        if fields.shape[-2:] != size:
            fields = interpolate(fields, size, mode="bilinear")
        near, deformed, flow, cover, paint = fields.tensor_split((1, 2, 4, 5), 1)
        rest, shift, deformation = _parts(warps, size)
        picture, known = canvas.read(rest + near * shift + deformed * deformation + flow, mode)
        return picture.lerp(paint, cover), 1 - known


class Painter(nn.Module):
    """A FiLM-conditioned U-Net over the last frame and the warped canvas.

    Args:
        channels: Of a frame.
        conditions: The size of the vector that describes the camera's motion.
    """

    def __init__(self, channels: int, conditions: int) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        self.down = nn.ModuleList(
            nn.Conv2d(given, made, 3, stride, 1)
            for given, made, stride in (
                (2 * channels + 7, fine, 1),
                (fine, middle, 2),
                (middle, coarse, 2),
            )
        )
        self.see = nn.Linear(coarse * _SUMMARY_SIDE**2, _SUMMARY)
        self.hear = nn.Linear(conditions, _SUMMARY)
        self.think = nn.Linear(_SUMMARY, _SUMMARY)
        self.steer = nn.ModuleList(nn.Linear(_SUMMARY, 2 * width) for width in _WIDTHS)
        self.mix = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for width in _WIDTHS)
        self.up = nn.ModuleList(
            nn.Conv2d(given, made, 1)
            for given, made in zip(_WIDTHS, (5 + channels, fine, middle), strict=True)
        )

    def forward(self, canvas: Canvas, last: Tensor, warps: Tensor, motion: Tensor) -> Strokes:
        """Paint N views, each from its context's `last` frame (N, C, h, w) and `motion` (N, E)."""
        rest, shift, deformation = _parts(warps, last.shape[-2:])
        picture, known = canvas.read(rest + shift + deformation)
        # Relative to the scene's own colour, so that it carries over to other scenes.
        level = last.mean((2, 3), keepdim=True)
        flow = (4 * (shift + deformation)).asinh()
        inputs = 4 * (picture - level), 4 * (last - level), 1 - known, flow, rest, rest.abs()
        hidden, skips = torch.cat(inputs, 1), []
        for layer in self.down:
            skips.append(hidden := silu(layer(hidden)))
        seen = self.see(adaptive_avg_pool2d(hidden, _SUMMARY_SIDE).flatten(1))
        summary = silu(self.think(silu(seen + self.hear(motion))))
        for depth in reversed(range(len(skips))):
            skip = skips[depth]
            hidden = (
                skip
                if hidden is skip
                else skip + interpolate(hidden, skip.shape[-2:], mode="bilinear")
            )
            gain, bias = self.steer[depth](summary)[..., None, None].chunk(2, 1)
            hidden = self.up[depth](hidden + silu(self.mix[depth](hidden) * (1 + gain) + bias))
        scales, bend, cover, paint = hidden.tensor_split((2, 4, 5), 1)
        moved = flow.abs().mean((1, 2, 3), keepdim=True).tanh()
        cover = (_CLOSED + 4 * cover + 3 * (1 - known)).sigmoid()
        return Strokes(torch.cat([1 + scales, _BEND * moved * bend, cover, level + paint / 2], 1))


def _parts(warps: Tensor, size: tuple[int, ...]) -> tuple[Tensor, Tensor, Tensor]:
    """Split the sources (N, 2, H, W) of warps into those at rest, the shift, and what remains."""
    height, width = size
    rest = sources(from_offsets(warps.new_zeros(len(warps), 2, 3)), height, width)
    shifted = sources(from_offsets(pad(warps[:, :2, 2:], (2, 0))), height, width)
    return rest, shifted - rest, sources(warps, height, width) - shifted
