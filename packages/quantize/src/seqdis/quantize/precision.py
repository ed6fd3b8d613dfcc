"""Computing and keeping statistics in at least float32, whatever a module was cast to."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn


def wide(x: Tensor) -> Tensor:
    """Return x in float32, unless it is float64."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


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
