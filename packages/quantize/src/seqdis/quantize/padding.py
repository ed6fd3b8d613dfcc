"""Keeping padding out of a quantiser's results."""

import torch
from torch import Tensor


def blanked(x: Tensor, mask: Tensor | None) -> Tensor:
    """Return vectors (..., D) with zeros where `mask` (...) is false, whatever stood there."""
    if mask is None:
        return x
    if mask.dtype != torch.bool or mask.shape != x.shape[:-1]:
        raise ValueError(
            f"The mask must be bool of shape {tuple(x.shape[:-1])}, "
            f"not {mask.dtype} of shape {tuple(mask.shape)}."
        )
    return x.where(mask[..., None], 0)


def masked(losses: dict[str, Tensor], mask: Tensor | None) -> dict[str, Tensor]:
    return losses if mask is None else {name: loss * mask for name, loss in losses.items()}
