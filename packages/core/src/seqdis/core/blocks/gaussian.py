"""A diagonal Gaussian that never checks values, so never syncs with the host."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor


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
