"""Normalisation by the running mean and deviation of all inputs so far."""

import torch
from torch import Tensor

from seqdis.core.compute.devices import precise
from seqdis.core.reducer import batch_sum
from seqdis.quantize.numerics import _KeepsStatistics, at_least_float32

_MIN_VARIANCE = 1e-10


class RunningNorm(_KeepsStatistics):
    """y = (x − mean) / std for each channel of (B, C, H, W). Only `observe` changes them."""

    moments: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        # Sums of x⁰, x¹ and x², which single precision could not keep over a long training.
        self.register_buffer("moments", torch.zeros(3, channels, dtype=torch.float64))

    @torch.no_grad()
    def observe(self, x: Tensor) -> None:
        """Add the finite values of x to the statistics."""
        values = precise(x.movedim(1, -1).flatten(0, -2))
        count, values = values.isfinite().sum(0), values.nan_to_num(0, 0, 0)
        sums = torch.stack([count, values.sum(0), values.square().sum(0)])
        self.moments += batch_sum(sums[None])

    def forward(self, x: Tensor) -> Tensor:
        mean, std = self._statistics(at_least_float32(x))
        return (x - mean) / std

    def invert(self, y: Tensor) -> Tensor:
        mean, std = self._statistics(at_least_float32(y))
        return y * std + mean

    def _statistics(self, like: Tensor) -> tuple[Tensor, Tensor]:
        count, total, squares = self.moments[..., None, None]
        mean = total / count.clamp(min=1)
        variance = (squares / count - mean.square()).where(count > 1, 1)
        return mean.to(like), variance.clamp(min=_MIN_VARIANCE).sqrt().to(like)
