"""Temporal non-local means: masks are averaged over the frames in which a region is static."""

import torch
from torch import Tensor
from torch.nn.functional import pad

_MIN_ALPHA = 0.1
# Each frame is compared with so many others. Spots are alike within this share of the contrast.
_COMPARED_FRAMES, _ALIKE = 16, 0.08


def smoothed_in_time(alpha: Tensor, frames: Tensor) -> Tensor:
    """Average masks (T, 1, H, W) over the frames that look the same at each spot.

    So a part at rest does not flicker, and is not lost in the frames that the segmenter misreads.
    """
    rows, columns = ((alpha.amax((0, 1, axis)) > _MIN_ALPHA).nonzero() for axis in (3, 2))
    if not len(rows):
        return alpha
    box = ..., slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    own, frames = alpha[box], frames[box]
    compared = slice(None, None, -(-len(frames) // _COMPARED_FRAMES))
    # Relative to the subject's contrast, or a faint one would be taken for the scene.
    tolerance = _ALIKE**2 * _unlike(frames[compared], frames[:1]).max() + 1e-12
    total, weight = own.clone(), torch.ones_like(own)
    for frame, mask in zip(frames[compared], own[compared], strict=True):
        alike = (_unlike(frames, frame) / -tolerance).clamp_(min=-20).exp_()
        total += alike * mask
        weight += alike
    alpha = alpha.clone()
    alpha[box] = total / weight
    return alpha


def _unlike(frames: Tensor, frame: Tensor) -> Tensor:
    """Sum the squared difference over 3×3 pixels. Pooling is several times slower."""
    squares = pad((frames - frame).square_().sum(1, keepdim=True), (1, 1, 1, 1))
    rows = squares[..., :-2, :] + squares[..., 1:-1, :] + squares[..., 2:, :]
    return rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]
