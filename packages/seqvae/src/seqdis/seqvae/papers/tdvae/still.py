"""Keeping the detail of whatever does not move."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

# A change of brightness this large, in the 3×3 pixels around one, counts as movement.
_MOVEMENT = 0.1


def still_parts(generated: Tensor, decoded_last: Tensor) -> Tensor:
    """Return (B, T, 1, H, W): 1 where the model predicts no change, and the real frame is kept.

    The state is too small for a scene's texture, and need not hold it: only what moves is drawn.

    Args:
        generated: (B, T, C, H, W).
        decoded_last: (B, 1, C, H, W), the last real frame as the model would draw it.
    """
    change = (generated - decoded_last).square().mean(2)
    nearby = avg_pool2d(change, 3, stride=1, padding=1, count_include_pad=False)[:, :, None]
    return torch.exp(-nearby / _MOVEMENT**2)
