"""How a decoder's output is scored against the data."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from seqdis.core.blocks.gaussian import Gaussian


class Likelihood(nn.Module, ABC):
    """p(x | output), where the decoder's output has the shape of x."""

    def forward(self, output: Tensor, target: Tensor, mask: Tensor) -> Tensor:
        """Return (B, T): −log p of each step of (B, T, ...), over its observed values."""
        return (self.nll(output.float(), target) * mask).sum(tuple(range(2, target.ndim)))

    @abstractmethod
    def nll(self, output: Tensor, target: Tensor) -> Tensor:
        """Return −log p of each value."""

    @abstractmethod
    def mean(self, output: Tensor) -> Tensor:
        """Return the expected values."""


class BernoulliLikelihood(Likelihood):
    """The output is the logit of a value in [0, 1]."""

    def nll(self, output: Tensor, target: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(output, target, reduction="none")

    def mean(self, output: Tensor) -> Tensor:
        return output.sigmoid()


class GaussianLikelihood(Likelihood):
    """The output is the mean of a Gaussian.

    Args:
        std: Its deviation, or where a learned one starts.
        learned_shape: Learn deviations of this shape, which broadcasts against one step.
    """

    log_std: Tensor

    def __init__(self, std: float = 1.0, *, learned_shape: tuple[int, ...] | None = None) -> None:
        super().__init__()
        log_std = torch.full(learned_shape or (), math.log(std))
        if learned_shape is None:
            self.register_buffer("log_std", log_std)
        else:
            self.log_std = nn.Parameter(log_std)

    def nll(self, output: Tensor, target: Tensor) -> Tensor:
        return -Gaussian(output, self.log_std).log_prob(target)

    def mean(self, output: Tensor) -> Tensor:
        return output
