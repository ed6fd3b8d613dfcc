"""The D and HB blocks of TD-VAE (Gregor et al., 2019) and PDVAE, dense and convolutional."""

from typing import Self, cast

import torch
from torch import Tensor, nn

from seqdis.core.blocks.grid_conv import GridConv
from seqdis.core.blocks.likelihoods import Gaussian

# Keeps exp(±2·log σ) well inside float32.
LOG_STD_RANGE = (-9.0, 4.0)


class _Gated(nn.Module):
    _heads: int
    _one_pass = False

    def __init__(self, *, value: nn.Module, gate: nn.Module, head: nn.Module, dim: int) -> None:
        super().__init__()
        self.value = value
        self.gate = gate
        self.head = head
        self.dim = dim

    @classmethod
    def dense(cls, inputs: int, hidden: int, outputs: int) -> Self:
        """Make the block for (..., inputs) -> (..., outputs)."""
        return cls(
            value=nn.Linear(inputs, hidden),
            gate=nn.Linear(inputs, hidden),
            head=nn.Linear(hidden, cls._heads * outputs),
            dim=-1,
        )

    @classmethod
    def conv(
        cls, inputs: int, hidden: int, outputs: int, kernel_size: int = 3, *, wrap: bool = False
    ) -> Self:
        """Make the block for (..., inputs, H, W) -> (..., outputs, H, W). The head is 1×1."""
        block = cls(
            value=GridConv(inputs, hidden, kernel_size, wrap=wrap),
            gate=GridConv(inputs, hidden, kernel_size, wrap=wrap),
            head=GridConv(hidden, cls._heads * outputs, 1),
            dim=-3,
        )
        block._one_pass = kernel_size > 1
        return block

    def _output(self, x: Tensor, bias: Tensor | None) -> Tensor:
        if self._one_pass:
            value, gate = cast(GridConv, self.value).beside(cast(GridConv, self.gate), x)
        else:
            value, gate = self.value(x), self.gate(x)
        gate = gate if bias is None else gate + bias
        return self.head(torch.tanh(value) * torch.sigmoid(gate))


class HBBlock(_Gated):
    """y = head(tanh(value(x)) ⊙ sigmoid(gate(x) + bias)).

    `bias` broadcasts against the hidden layer, so K biases share one pass of `value` and `gate`.
    """

    _heads = 1

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        return self._output(x, bias)


class DBlock(_Gated):
    """An `HBBlock` whose output is split into the mean and log σ of a float32 Gaussian."""

    _heads = 2

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Gaussian:
        mean, log_std = self._output(x, bias).float().chunk(2, self.dim)
        return Gaussian(mean, log_std.clamp(*LOG_STD_RANGE))
