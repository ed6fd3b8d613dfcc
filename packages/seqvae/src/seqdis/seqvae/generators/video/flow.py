"""Dense optical flow: warping by it, and a local estimate of it. Flows are in pixels, x first."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, interpolate, pad

from seqdis.core.blocks.warps import blurred

# Added to the structure tensor, so that a flat patch has no flow.
_DAMPING = 0.003


def pixel_grid(like: Tensor) -> Tensor:
    """Return (2, H, W): the column and the row of each pixel of frames (..., H, W)."""
    rows, columns = (torch.arange(size, device=like.device) for size in like.shape[-2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy")).float()


def warp(frames: Tensor, flow: Tensor, *, wraps: bool) -> Tensor:
    """Give each pixel of frames (B, C, H, W) the value that lies `flow` (B, 2, H, W) behind it.

    Bilinear interpolation at a fraction f blurs by f(1 − f)/2 times the second derivative. That
    is subtracted, so a frame can be warped many times. Torch's bicubic kernel would not do: it
    amplifies middle frequencies by 3% each time.
    """
    height, width = frames.shape[-2:]
    edge = "circular" if wraps else "replicate"
    x, y = (pixel_grid(frames) - flow).unbind(1)
    if wraps:
        frames, x, y = pad(frames, (0, 1, 0, 1), edge), x % width, y % height
    at = torch.stack([(2 * x + 1) / frames.shape[-1], (2 * y + 1) / frames.shape[-2]], -1) - 1
    # At a NaN, which a diverged training gives, the backward pass writes out of bounds.
    moved = grid_sample(frames, at.nan_to_num(0, 1, -1), padding_mode="border", align_corners=False)
    with torch.no_grad():
        fraction = flow - flow.floor()
        across, down = (fraction * (1 - fraction) / 2).split(1, 1)
        wide = pad(moved, (1, 1, 1, 1), edge)
        blur = across * (wide[..., 1:-1, 2:] + wide[..., 1:-1, :-2] - 2 * moved)
        blur += down * (wide[..., 2:, 1:-1] + wide[..., :-2, 1:-1] - 2 * moved)
    return moved - blur


def lucas_kanade(before: Tensor, after: Tensor) -> Tensor:
    """Return the flow (B, 2, H/4, W/4) between frames of about unit contrast, in half pixels."""
    mean, change = (avg_pool2d(each, 2) for each in ((before + after) / 2, after - before))
    wide = pad(mean, (1, 1, 1, 1), "replicate")
    x = (wide[..., 1:-1, 2:] - wide[..., 1:-1, :-2]) / 2
    y = (wide[..., 2:, 1:-1] - wide[..., :-2, 1:-1]) / 2
    pairs = (x, x), (x, y), (y, y), (x, change), (y, change)
    products = torch.stack([(one * other).mean(1) for one, other in pairs], 1)
    xx, xy, yy, xt, yt = blurred(avg_pool2d(products, 2)).unbind(1)
    xx, yy = xx + _DAMPING, yy + _DAMPING
    flow = torch.stack([xy * yt - yy * xt, xy * xt - xx * yt], 1) / (xx * yy - xy * xy)[:, None]
    return flow.clamp(-3, 3)


def resized(frames: Tensor, size: tuple[int, ...]) -> Tensor:
    """Resample frames (..., C, H, W), with antialiasing."""
    if frames.shape[-2:] == size:
        return frames
    made = interpolate(frames.flatten(0, -4), size, mode="bilinear", antialias=True)
    return made.unflatten(0, frames.shape[:-3])
