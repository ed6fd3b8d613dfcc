"""The stochastic quantiser of HQA (Williams et al., 2020)."""

import math

import torch
from torch import Tensor, nn

from seqdis.quantize.codebook import Codebook, Quantized
from seqdis.quantize.padding import blanked, masked
from seqdis.quantize.precision import wide


class StochasticQuantizer(nn.Module):
    """Samples a code from q(k | x) = softmax(−‖x − e_k‖²).

    In training the sample is a soft Gumbel mixture of codes; otherwise it is one code. Its losses:

        entropy     KL(q ‖ uniform) = log K − H(q)
        commitment  Σ_k q_k · ‖x − e_k‖²

    It computes in at least float32, also under autocast or when cast to half precision.
    """

    def __init__(self, codes: int, dim: int) -> None:
        super().__init__()
        self.codebook = Codebook(codes, dim)

    def forward(
        self,
        x: Tensor,
        temperature: float | Tensor = 0.667,
        *,
        sample: bool = True,
        mask: Tensor | None = None,
    ) -> Quantized:
        """Quantise (..., D).

        Args:
            temperature: Of the Gumbel relaxation. A tensor can follow a schedule inside a graph.
            sample: False takes the nearest code in place of a random one.
            mask: (...) false for padding, which enters no loss, count or gradient.
        """
        with torch.autocast(x.device.type, enabled=False):
            vectors = wide(self.codebook.vectors)
            x = blanked(x.to(vectors.dtype), mask)
            closeness = self.codebook.closeness(x)
            log_q = closeness.log_softmax(-1)
            q = log_q.exp()
            scores = log_q + _gumbel_like(log_q) if sample else log_q
            indices = scores.argmax(-1)
            if self.training:
                self.codebook.count(indices, mask)
                values = (scores / temperature).softmax(-1) @ vectors
            else:
                values = self.codebook(indices)
            losses = {
                "entropy": (q * log_q).sum(-1) + math.log(q.shape[-1]),
                "commitment": x.square().sum(-1) - (q * closeness).sum(-1),
            }
        values = blanked(values.to(self.codebook.dtype), mask)
        return Quantized(values=values, indices=indices, losses=masked(losses, mask))


def _gumbel_like(x: Tensor) -> Tensor:
    return -(-torch.rand_like(x).clamp_(min=1e-20).log_()).log_()
