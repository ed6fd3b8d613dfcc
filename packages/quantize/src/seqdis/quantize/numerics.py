"""What the quantisers share: statistics in at least float32, and masking of padding."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

# On one thread, torch gives oneDNN a 1×1 convolution only from this batch size on.
_IMAGES, _MIN_ROWS = 16, 1024


def at_least_float32(x: Tensor) -> Tensor:
    """Return x in float32, unless it is float64."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear`. A large one on a CPU is a 1×1 convolution, which oneDNN computes.

    On an AMD EPYC, the MKL that computes torch's products takes twice as long.
    """
    rows = x.shape[:-1].numel()
    if not x.is_cpu or rows < _MIN_ROWS or rows % _IMAGES:
        return nn.functional.linear(x, weight, bias)
    images = x.reshape(_IMAGES, 1, -1, x.shape[-1]).movedim(-1, 1)
    product = nn.functional.conv2d(images, weight[..., None, None], bias)
    return product.movedim(1, -1).reshape(*x.shape[:-1], len(weight))


class _KeepsStatistics(nn.Module):
    """A cast never narrows this module's own buffers: half precision cannot count past 2,048.

    Attributes:
        dtype: What the module was last cast to.
    """

    dtype = torch.float32

    # Every cast and move ends in this method, and torch has no public hook for them.
    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        before = dict(self.named_buffers(recurse=False))
        target = fn(torch.empty(0, dtype=self.dtype))
        # Apple's GPUs have no float64, so such a buffer stays on the CPU.
        staying = [name for name in before if target.is_mps and before[name].dtype == torch.float64]
        for name in staying:
            setattr(self, name, None)
        super()._apply(fn, recurse)
        self.dtype = target.dtype
        for name, buffer in before.items():
            if name in staying:
                setattr(self, name, buffer.cpu())
            elif (cast := self.get_buffer(name)).itemsize < buffer.itemsize:
                setattr(self, name, buffer.to(cast.device))
        return self


def zero_padding(x: Tensor, mask: Tensor | None) -> Tensor:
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
