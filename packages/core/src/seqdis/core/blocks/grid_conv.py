"""The convolution that the other blocks are made of."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class GridConv(nn.Conv2d):
    """A size-keeping convolution, (..., in_channels, H, W) -> (..., out_channels, H, W).

    It takes any leading dimensions and returns channels-last memory, in which a 1×1 kernel is one
    matrix product and circular padding is one gather.

    Args:
        kernel_size: Odd.
        wrap: Pad circularly instead of with zeros.
    """

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int = 3, *, wrap: bool = False
    ) -> None:
        if kernel_size % 2 == 0:
            raise ValueError(f"kernel_size must be odd, not {kernel_size}.")
        margin = kernel_size // 2
        super().__init__(in_channels, out_channels, kernel_size, padding=0 if wrap else margin)
        self.margin = margin
        self.wrap = wrap
        self.weight.data = self.weight.data.contiguous(memory_format=torch.channels_last)

    def forward(self, input: Tensor) -> Tensor:
        cells = input.movedim(-3, -1)
        if self.margin == 0:
            return functional.linear(cells, self.weight.flatten(1), self.bias).movedim(-1, -3)
        grids = cells.reshape(-1, *cells.shape[-3:]).contiguous()
        if self.wrap:
            grids = self._wrapped(grids)
        output = super().forward(grids.movedim(-1, 1))
        return output.view(*input.shape[:-3], *output.shape[1:])

    def _wrapped(self, grids: Tensor) -> Tensor:
        height, width = grids.shape[1:3]
        rows, columns = (
            torch.arange(-self.margin, size + self.margin, device=grids.device) % size
            for size in (height, width)
        )
        cells = (rows[:, None] * width + columns).flatten()
        return grids.flatten(1, 2).index_select(1, cells).unflatten(1, (len(rows), len(columns)))
