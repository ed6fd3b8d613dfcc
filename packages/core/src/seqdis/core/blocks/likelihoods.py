"""A diagonal Gaussian that never syncs with the host, and likelihoods of a decoder's output."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits


class Gaussian(NamedTuple):
    """N(mean, exp(log_std)²). Every method works element by element, and broadcasts."""

    mean: Tensor
    log_std: Tensor

    def sample(self, temperature: float = 1.0) -> Tensor:
        """Draw by reparameterisation, with the deviation scaled by `temperature`."""
        if temperature == 0:
            return self.mean
        # Drawn in the order of the mean's memory, for torch is several times slower otherwise.
        order = sorted(range(self.mean.ndim), key=self.mean.stride, reverse=True)
        noise = torch.randn_like(self.mean.permute(order), memory_format=torch.contiguous_format)
        noise = noise.movedim(tuple(range(noise.ndim)), order)
        return torch.addcmul(self.mean, self.log_std.exp(), noise, value=temperature)

    def log_prob(self, value: Tensor) -> Tensor:
        distance = (value - self.mean) * torch.exp(-self.log_std)
        return -0.5 * distance.square() - self.log_std - 0.5 * math.log(2 * math.pi)

    def kl(self, other: "Gaussian | None" = None) -> Tensor:
        """Return KL(self ‖ other), by default from the standard normal."""
        shift, log_ratio = self
        if other is not None:
            shift = (self.mean - other.mean) * torch.exp(-other.log_std)
            log_ratio = self.log_std - other.log_std
        return 0.5 * (shift.square() + torch.expm1(2 * log_ratio)) - log_ratio

    def map(self, function: Callable[[Tensor], Tensor]) -> "Gaussian":
        """Index or reshape both tensors alike."""
        return Gaussian(function(self.mean), function(self.log_std))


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
