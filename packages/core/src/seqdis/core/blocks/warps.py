"""Affine warps of whole frames, in homogeneous coordinates.

A warp (..., 3, 3) maps a point (x, y, 1) of a new frame to its source in an old frame. Points count
from the centre, in halves of the longer side, so a warp suits any resolution.
"""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate, pad


def places(height: int, width: int, like: Tensor, margin: int = 0) -> Tensor:
    """Return (3, H · W): x, y and 1 at the centre of each pixel, and of `margin` more all round."""
    rows, columns = (
        (2 * torch.arange(-margin, size + margin, device=like.device) + 1 - size)
        / max(height, width)
        for size in (height, width)
    )
    x, y = columns.repeat(len(rows)), rows[:, None].expand(-1, len(columns)).flatten()
    return torch.stack([x, y, torch.ones_like(x)]).to(like.dtype)


def from_offsets(offsets: Tensor) -> Tensor:
    """Map (..., 2, 3), by which warps differ from the identity, to the warps."""
    return pad(offsets, (0, 0, 0, 1)) + torch.eye(3, device=offsets.device)


def sources(warps: Tensor, height: int, width: int, margin: int = 0) -> Tensor:
    """Return the sampling grid (N, 2, H, W) of warps, with −1 and 1 at the edges."""
    x, y = (warps[:, :2] @ places(height, width, warps, margin)).unbind(1)
    longer = max(height, width)
    scaled = torch.stack([x * (longer / width), y * (longer / height)], 1)
    return scaled.unflatten(-1, (height + 2 * margin, -1))


def seen(at: Tensor) -> Tensor:
    """Return (N, 1, H, W): how much of each pixel has its source (N, 2, H, W) in the frame."""
    height, width = at.shape[-2:]
    x, y = (1 - at.abs()).split(1, 1)
    return (x * (width / 2) + 0.5).clamp(0, 1) * (y * (height / 2) + 0.5).clamp(0, 1)


def sample(frames: Tensor, at: Tensor, edge: str = "border", mode: str = "bilinear") -> Tensor:
    """Read frames (N, C, H, W) at sources. `edge` is "border" or "reflection"."""
    return grid_sample(frames, at.movedim(1, -1), mode, edge, align_corners=False)


def chained(warps: Tensor) -> Tensor:
    """Compose the steps' warps (B, T, 3, 3) into warps from the frame before the first."""
    chain = [warps[:, 0]]
    for step in warps[:, 1:].unbind(1):
        chain.append(chain[-1] @ step)
    return torch.stack(chain, 1)


def blurred(frames: Tensor, times: int = 1) -> Tensor:
    """Apply the binomial filter (1, 2, 1) to frames (N, C, H, W), along both axes."""
    for _ in range(times):
        frames = pad(frames, (1, 1, 1, 1), "replicate")
        frames = frames[..., 2:] + frames[..., :-2] + 2 * frames[..., 1:-1]
        frames = (frames[..., 2:, :] + frames[..., :-2, :] + 2 * frames[..., 1:-1, :]) / 16
    return frames


def shrunk(frames: Tensor, side: int) -> Tensor:
    """Average frames (N, C, H, W) down, so that the longer side has at most `side` pixels."""
    longer = max(frames.shape[-2:])
    if longer <= side:
        return frames
    size = [max(2, round(each * side / longer)) for each in frames.shape[-2:]]
    return interpolate(frames, size, mode="area")
