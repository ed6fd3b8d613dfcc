"""The convolution that the other blocks are made of, and its residual block."""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import mish


class GridConv(nn.Conv2d):
    """A size-keeping convolution, (..., in_channels, H, W) -> (..., out_channels, H, W).

    It takes any leading dimensions and returns channels-last memory, in which a 1×1 kernel is one
    matrix product and circular padding is one gather. From a single channel it returns planes.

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
        return self._convolve(input, self.weight, self.bias)

    def beside(self, other: "GridConv", input: Tensor) -> tuple[Tensor, ...]:
        """Return this convolution's output and that of a like one, with one pass over the input."""
        weight = torch.cat([self.weight, other.weight])
        bias = torch.cat([self.get_parameter("bias"), other.get_parameter("bias")])
        return self._convolve(input, weight, bias).chunk(2, -3)

    def _convolve(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        cells = input.movedim(-3, -1)
        if self.margin == 0:
            return functional.linear(cells, weight.flatten(1), bias).movedim(-1, -3)
        if self.in_channels == 1:
            return self._of_one_plane(input, weight, bias)
        grids = cells.reshape(-1, *cells.shape[-3:]).contiguous()
        if self.wrap:
            grids = self._wrapped(grids)
        output = self._conv_forward(grids.movedim(-1, 1), weight, bias)
        return output.view(*input.shape[:-3], *output.shape[1:])

    def _of_one_plane(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """One product with the shifted planes, for CPU convolutions are slow on one channel."""
        height, width = input.shape[-2:]
        mode = "circular" if self.wrap else "constant"
        padded = functional.pad(input.reshape(-1, 1, height, width), [self.margin] * 4, mode)
        offsets = product(range(2 * self.margin + 1), repeat=2)
        shifted = torch.cat([padded[..., i : i + height, j : j + width] for i, j in offsets], 1)
        output = weight.flatten(1).expand(len(shifted), -1, -1).bmm(shifted.flatten(2))
        output = output if bias is None else output + bias[:, None]
        return output.view(*input.shape[:-3], -1, height, width)

    def _wrapped(self, grids: Tensor) -> Tensor:
        height, width = grids.shape[1:3]
        rows, columns = (
            torch.arange(-self.margin, size + self.margin, device=grids.device) % size
            for size in (height, width)
        )
        cells = (rows[:, None] * width + columns).flatten()
        return grids.flatten(1, 2).index_select(1, cells).unflatten(1, (len(rows), len(columns)))


class ResBlock(nn.Module):
    """y = x + conv1×1(mish(conv3×3(mish(x)))), both (..., channels, H, W)."""

    def __init__(self, channels: int, hidden: int, *, wrap: bool = False) -> None:
        super().__init__()
        self.spread = GridConv(channels, hidden, 3, wrap=wrap)
        self.project = GridConv(hidden, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.project(mish(self.spread(mish(x))))
