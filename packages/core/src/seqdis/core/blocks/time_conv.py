"""Convolution over time and its transpose, on (B, T, C), each as one matrix product.

At the sizes of a ladder this is several times faster on a CPU than `nn.Conv1d`.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


class TimeConv(nn.Module):
    """y[t] = b + Σₚ W[p]·x[t·stride + p − (kernel − stride) // 2], with zeros outside x.

    Maps (B, T, in_channels) to (B, ⌈T / stride⌉, out_channels).
    """

    def __init__(
        self, in_channels: int, out_channels: int, kernel: int = 3, stride: int = 2
    ) -> None:
        super().__init__()
        _check(kernel, stride)
        self.kernel, self.stride = kernel, stride
        self.linear = nn.Linear(kernel * in_channels, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        size, length, _ = x.shape
        positions = -(-length // self.stride)
        before = (self.kernel - self.stride) // 2
        after = _span(positions, self.kernel, self.stride) - before - length
        if before or after:
            x = pad(x, (0, 0, before, after))
        if self.kernel > self.stride:
            x = x.index_select(1, _taps(positions, self.kernel, self.stride, x.device))
        return self.linear(x.reshape(size, positions, -1))


class TimeDeconv(nn.Module):
    """The transpose of `TimeConv`: each position adds to the `kernel` steps that it covers."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel: int = 3, stride: int = 2
    ) -> None:
        super().__init__()
        _check(kernel, stride)
        self.kernel, self.stride = kernel, stride
        self.linear = nn.Linear(in_channels, kernel * out_channels, bias=False)
        self.bias = nn.Parameter(torch.zeros(out_channels))

    def forward(self, x: Tensor, length: int) -> Tensor:
        """Map (B, ⌈length / stride⌉, in_channels) to (B, length, out_channels)."""
        size, positions, _ = x.shape
        y = self.linear(x).view(size, positions * self.kernel, -1)
        if self.kernel > self.stride:
            steps = y.new_zeros(size, _span(positions, self.kernel, self.stride), y.shape[2])
            y = steps.index_add_(1, _taps(positions, self.kernel, self.stride, x.device), y)
        return y.narrow(1, (self.kernel - self.stride) // 2, length) + self.bias


def _check(kernel: int, stride: int) -> None:
    if not 1 <= stride <= kernel:
        raise ValueError(f"The stride must be between 1 and the kernel ({kernel}), not {stride}.")


def _span(positions: int, kernel: int, stride: int) -> int:
    return (positions - 1) * stride + kernel


def _taps(positions: int, kernel: int, stride: int, device: torch.device) -> Tensor:
    """(positions · kernel,) the padded step under each tap of each position."""
    steps = torch.arange(_span(positions, kernel, stride), device=device)
    return steps.unfold(0, kernel, stride).flatten()
