"""Narrow convolutions as matrix products, which with AVX2 take about half of oneDNN's time."""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

# Beyond these, gathering the windows costs more than it gains.
_MOST_CHANNELS = 32
_MOST_GATHERED = 2**20

Sizes = Sequence[int]


def convolution(
    x: Tensor, weight: Tensor, bias: Tensor | None, stride: Sizes, padding: Sizes, *rest: object
) -> Tensor:
    """Has the arguments of `aten.convolution`."""
    if not _suits(x, weight, stride, *rest):
        return NotImplemented
    windows = _windows(x, weight, padding)
    rows, kernels = windows.flatten(0, 2), _kernels(weight).T
    output = rows.mm(kernels) if bias is None else bias.addmm(rows, kernels)
    return output.view(*windows.shape[:3], -1).movedim(-1, 1)


def convolution_backward(
    gradient: Tensor,
    x: Tensor,
    weight: Tensor,
    _: object,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
    """Has the arguments of `aten.convolution_backward`."""
    if not _suits(x, weight, stride, dilation, transposed, output_padding, groups):
        return NotImplemented
    rows = gradient.movedim(1, -1).flatten(0, 2)
    of_x = of_weight = None
    if wanted[0]:
        (count, _, height, width), (top, left) = gradient.shape, padding
        spread = rows.mm(_kernels(weight)).view(count, height, width, *weight.shape[2:], -1)
        padded = x.new_zeros(count, x.shape[2] + 2 * top, x.shape[3] + 2 * left, x.shape[1])
        for i, j in product(*map(range, weight.shape[2:])):
            padded[:, i : i + height, j : j + width].add_(spread[:, :, :, i, j])
        of_x = (
            padded[:, top : top + x.shape[2], left : left + x.shape[3]].contiguous().movedim(-1, 1)
        )
    if wanted[1]:
        flat = rows.T.mm(_windows(x, weight, padding).flatten(0, 2))
        of_weight = flat.view(weight.movedim(1, -1).shape).movedim(-1, 1)
    return of_x, of_weight, rows.sum(0) if wanted[2] else None


def _suits(x: Tensor, weight: Tensor, stride: Sizes, *rest: object) -> bool:
    dilation, transposed, _, groups = rest
    plain = (list(stride), dilation, transposed, groups) == ([1, 1], [1, 1], False, 1)
    return (
        plain
        and torch.backends.cpu.get_cpu_capability() == "AVX2"
        and x.is_contiguous(memory_format=torch.channels_last)
        and x.shape[1] <= _MOST_CHANNELS
        and x.numel() * weight[0, 0].numel() <= _MOST_GATHERED
    )


def _kernels(weight: Tensor) -> Tensor:
    return weight.movedim(1, -1).flatten(1)


def _windows(x: Tensor, weight: Tensor, padding: Sizes) -> Tensor:
    """Return (N, H, W, values under the kernel), in the order of `_kernels`."""
    cells = x.movedim(1, -1)
    if any(padding):
        cells = functional.pad(cells, (0, 0, padding[1], padding[1], padding[0], padding[0]))
    windows = cells.unfold(1, weight.shape[2], 1).unfold(2, weight.shape[3], 1)
    return windows.movedim(3, -1).contiguous().flatten(3)
