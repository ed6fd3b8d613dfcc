"""The β-VAE (Higgins et al. 2016) of single steps, which cannot see what a sequence does."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqdis.core import (
    Batch,
    DataDescription,
    Losses,
    Model,
    Registry,
    Stage,
    TrainConfig,
)
from seqdis.core.blocks import Gaussian
from seqdis.core.reducer import batch_mean
from seqdis.core.schedules import FlatThenCosine
from seqdis.seqvae.papers.favae.configs import BetaVaeConfig
from seqdis.seqvae.papers.favae.steps import build_step_coder


class BetaVae(Model):
    """Encodes each step alone. A sequence's factors are their average, and decode to one point."""

    variance: Tensor

    def __init__(
        self, config: BetaVaeConfig, description: DataDescription, registry: Registry
    ) -> None:
        super().__init__()
        self.config = config
        self.steps = build_step_coder(config.encoder, description, registry)
        self.encoder = _perceptron(self.steps.features, config.width, 2 * config.latents)
        self.decoder = _perceptron(config.latents, config.width, self.steps.features)
        self.register_buffer("variance", torch.tensor(float(math.prod(description.shape))))

    def calibrate(self, batch: Batch) -> None:
        # A series is standardised already.
        if batch.values.ndim > 3:
            self.variance.copy_(batch.values[batch.present].var(0).sum().clamp(min=1e-6))

    def encode_factors(self, batch: Batch) -> Gaussian:
        present = batch.present[..., None]
        share = present / present.sum(1, keepdim=True).clamp(min=1)
        return self._encode_steps(batch).map(lambda part: (part * share).sum(1))

    def decode_factors(self, factors: Tensor, length: int) -> Tensor:
        return self.steps.decode(self.decoder(factors))[:, None].repeat_interleave(length, 1)

    def loss(self, batch: Batch) -> Losses:
        posterior = self._encode_steps(batch)
        errors = (self.steps.decode(self.decoder(posterior.sample())) - batch.values).square()
        return Losses(
            terms={
                "squared_error": batch_mean((errors * batch.mask).flatten(1).sum(1)),
                "kl": batch_mean((posterior.kl().sum(2) * batch.present).sum(1)),
            },
            weights={
                "squared_error": 0.5 / (self.config.noise * self.variance),
                "kl": self.config.beta,
            },
        )

    def stages(self, train: TrainConfig) -> Sequence[Stage]:
        return [self.plain_stage(train, 1, FlatThenCosine(value=train.learning_rate))]

    def _encode_steps(self, batch: Batch) -> Gaussian:
        return Gaussian(*self.encoder(self.steps.encode(batch.values)).float().chunk(2, -1))


def _perceptron(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )
