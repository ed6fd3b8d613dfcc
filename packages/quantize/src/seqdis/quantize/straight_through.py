"""The nearest-code quantiser of VQ-VAE (van den Oord et al., 2017)."""

import torch
from torch import Tensor, nn

from seqdis.core.compute.reducer import batch_sum
from seqdis.quantize.codebook import Codebook, Quantized


class VectorQuantizer(nn.Module):
    """Snaps each vector to its nearest code, and passes gradients straight through. Its losses:

        commitment  ‖x − stop(e)‖²
        codebook    ‖stop(x) − e‖², absent with `ema_decay`

    It computes in float32, also under autocast.

    Args:
        ema_decay: Keep each code at a running mean of its vectors instead of training it.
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

    def forward(self, x: Tensor) -> Quantized:
        """Quantise (..., D)."""
        with torch.autocast(x.device.type, enabled=False):
            x = x.float()
            indices = self.codebook.nearest(x)
            codes = self.codebook(indices)
            losses = {"commitment": (x - codes.detach()).square().sum(-1)}
            if self.ema_decay is None:
                losses["codebook"] = (x.detach() - codes).square().sum(-1)
            if self.training:
                counts = self.codebook.count(indices)
                if self.ema_decay is not None:
                    self._follow(x, indices, counts, self.ema_decay)
        return Quantized(values=straight_through(x, codes), indices=indices, losses=losses)

    @torch.no_grad()
    def _follow(self, x: Tensor, indices: Tensor, counts: Tensor, decay: float) -> None:
        # The running mean is updated as such, so a code that is unused or was reset stays put.
        vectors = self.codebook.vectors
        sums = torch.zeros_like(vectors).index_add_(
            0, indices.flatten(), x.reshape(-1, x.shape[-1])
        )
        self.weight.lerp_(counts, 1 - decay)
        pull = batch_sum(sums[None]) - counts[:, None] * vectors
        vectors += (1 - decay) * pull / self.weight.clamp(min=1e-12)[:, None]


def straight_through(x: Tensor, codes: Tensor) -> Tensor:
    """Return exactly `codes`, with the gradient of `x`."""
    return codes.detach() + (x - x.detach())
