"""The nearest-code quantiser of VQ-VAE (van den Oord et al., 2017)."""

import torch
from torch import Tensor, nn

from seqdis.core.reducer import batch_sum
from seqdis.quantize.codebook import Codebook, Quantized
from seqdis.quantize.numerics import _KeepsStatistics, at_least_float32, masked, zero_padding


class VectorQuantizer(_KeepsStatistics):
    """Snaps each vector to its nearest code, and passes gradients straight through. Its losses:

        commitment  ‖x − stop(e)‖²
        codebook    ‖stop(x) − e‖², absent with `ema_decay`

    It computes in at least float32, also under autocast or when cast to half precision.

    Args:
        ema_decay: Keep each code at a running mean of its vectors instead of training it.
            Vectors that are not finite stay out of that mean.
    """

    weight: Tensor

    def __init__(self, codes: int, dim: int, *, ema_decay: float | None = None) -> None:
        super().__init__()
        if ema_decay is not None and not 0 <= ema_decay < 1:
            raise ValueError(f"ema_decay must be in [0, 1), not {ema_decay}.")
        self.codebook = Codebook(codes, dim, trainable=ema_decay is None)
        self.ema_decay = ema_decay
        if ema_decay is not None:
            self.register_buffer("weight", torch.zeros(codes))

    def forward(self, x: Tensor, *, mask: Tensor | None = None) -> Quantized:
        """Quantise (..., D). Padding, where `mask` (...) is false, enters no loss or count."""
        with torch.autocast(x.device.type, enabled=False):
            vectors = at_least_float32(self.codebook.vectors)
            x = zero_padding(x.to(vectors.dtype), mask)
            indices = self.codebook.nearest(x)
            codes = nn.functional.embedding(indices, vectors)
            losses = {"commitment": (x - codes.detach()).square().sum(-1)}
            if self.ema_decay is None:
                losses["codebook"] = (x.detach() - codes).square().sum(-1)
            if self.training and self.ema_decay is None:
                self.codebook.count(indices, mask)
            elif self.training and self.ema_decay is not None:
                finite = losses["commitment"].isfinite()
                self._ema_update(
                    x, indices, finite if mask is None else finite & mask, self.ema_decay
                )
        values = zero_padding(straight_through(x, codes).to(self.codebook.dtype), mask)
        return Quantized(values=values, indices=indices, losses=masked(losses, mask))

    @torch.no_grad()
    def _ema_update(self, x: Tensor, indices: Tensor, mask: Tensor, decay: float) -> None:
        # The running mean is updated as such, so a code that is unused or was reset stays put.
        vectors, counts = self.codebook.vectors, self.codebook.count(indices, mask)
        sums = torch.zeros_like(vectors).index_add_(
            0, indices.flatten(), zero_padding(x, mask).reshape(-1, x.shape[-1])
        )
        self.weight.lerp_(counts, 1 - decay)
        pull = batch_sum(sums[None]) - counts[:, None] * vectors
        vectors += (1 - decay) * pull / self.weight.clamp(min=1e-12)[:, None]


def straight_through(x: Tensor, codes: Tensor) -> Tensor:
    """Return exactly `codes`, with the gradient of `x`."""
    return codes.detach() + (x - x.detach())
