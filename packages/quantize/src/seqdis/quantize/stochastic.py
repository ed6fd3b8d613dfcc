"""The stochastic quantiser of HQA (Williams et al., 2020)."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from seqdis.quantize.codebook import Codebook, Quantized
from seqdis.quantize.numerics import at_least_float32, linear, masked, zero_padding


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
            vectors = at_least_float32(self.codebook.vectors)
            x = zero_padding(x.to(vectors.dtype), mask)
            closeness = self.codebook.closeness(x)
            negative_entropy, mean_closeness = _UnderPosterior.apply(closeness)
            scores = _with_gumbel_noise(closeness) if sample else closeness.clone()
            indices = scores.detach().max(-1).indices
            if self.training:
                self.codebook.count(indices, mask)
                values = linear(scores.div_(temperature).softmax(-1), vectors.T)
            else:
                values = self.codebook(indices)
            losses = {
                "entropy": negative_entropy + math.log(len(vectors)),
                "commitment": torch.linalg.vecdot(x, x) - mean_closeness,
            }
        values = zero_padding(values.to(self.codebook.dtype), mask)
        return Quantized(values=values, indices=indices, losses=masked(losses, mask))


class _UnderPosterior(torch.autograd.Function):
    """Map logits c (..., K) to Σ q·log q and Σ q·c, with q = softmax(c).

    Their gradient is q·(log q − Σ q·log q), plus q for the second. Autograd would take twice the
    time for it.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor) -> tuple[Tensor, Tensor]:
        q, log_q = logits.softmax(-1), logits.log_softmax(-1)
        negative_entropy = torch.linalg.vecdot(q, log_q)
        context.save_for_backward(q, log_q, negative_entropy)
        return negative_entropy, negative_entropy + (logits.amax(-1) - log_q.amax(-1))

    @staticmethod
    @once_differentiable
    def backward(context: Any, of_entropy: Tensor, of_mean: Tensor) -> Tensor:
        q, log_q, negative_entropy = context.saved_tensors
        both = of_entropy + of_mean
        constant = of_mean - both * negative_entropy
        return constant[..., None].addcmul(log_q, both[..., None]).mul_(q)


def _with_gumbel_noise(x: Tensor) -> Tensor:
    return torch.empty_like(x).uniform_(1e-20, 1).log_().neg_().log_().neg_().add_(x)
