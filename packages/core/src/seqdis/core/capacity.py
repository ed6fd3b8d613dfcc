"""The KL capacity loss of β-VAE, and the total correlation of β-TCVAE, for use in any VAE."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqdis.core.blocks import Gaussian
from seqdis.core.model import Losses
from seqdis.core.reducer import batch_mean
from seqdis.core.schedules import Schedule

__all__ = ["CapacityLoss", "kl_by_rung", "total_correlation"]


class CapacityLoss(nn.Module):
    """β·Σₗ |KLₗ − Cₗ| over the rungs l of a ladder (Burgess et al. 2018; Yamada et al. 2019).

    Args:
        rungs: Latents in each rung.
        beta: β at each progress.
        share: The part of `capacity` that is C at each progress.
        capacity: Nats for each rung, by default 0. A buffer, so it can be measured later.
    """

    capacity: Tensor

    def __init__(
        self,
        rungs: Sequence[int],
        *,
        beta: Schedule,
        share: Schedule,
        capacity: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        self.rungs, self.beta, self.share = list(rungs), beta, share
        nats = [0.0] * len(rungs) if capacity is None else capacity
        if len(nats) != len(rungs):
            raise ValueError(f"{len(rungs)} rungs need as many capacities, not {len(nats)}.")
        self.register_buffer("capacity", torch.tensor(nats, dtype=torch.float32))

    def forward(self, posterior: Gaussian, progress: Tensor | None = None) -> Losses:
        """Score posteriors (B, Σ rungs) at a progress in [0, 1], by default the end."""
        progress = self.capacity.new_ones(()) if progress is None else progress
        kl = kl_by_rung(posterior, self.rungs)
        return Losses(
            terms={"capacity_gap": (kl - self.capacity * self.share(progress)).abs().sum()},
            weights={"capacity_gap": self.beta(progress)},
            statistics={f"kl_{rung}": nats for rung, nats in enumerate(kl.detach())},
        )


def kl_by_rung(posterior: Gaussian, rungs: Sequence[int]) -> Tensor:
    """Map (B, Σ rungs) to each rung's KL from the standard normal, averaged over the batch."""
    return torch.stack([part.sum() for part in batch_mean(posterior.kl()).split(list(rungs))])


def total_correlation(posterior: Gaussian, sample: Tensor, population: int) -> Tensor:
    """Estimate KL(q(z) ‖ Πⱼ q(zⱼ)) by stratified sampling (Chen et al. 2018).

    A sample's own posterior counts once, and the others of its device's batch stand for the
    rest of the `population` of sequences. `posterior` and `sample` are (B, Z).
    """
    size = len(sample)
    population = max(population, size)
    other = (population - 1) / (population * (size - 1)) if size > 1 else 1.0
    log_weights = sample.new_full((size, size), math.log(other))
    log_weights.fill_diagonal_(-math.log(population))
    log_density = posterior.log_prob(sample[:, None])
    joint = (log_density.sum(2) + log_weights).logsumexp(1)
    marginals = (log_density + log_weights[..., None]).logsumexp(1)
    return batch_mean(joint - marginals.sum(1))
