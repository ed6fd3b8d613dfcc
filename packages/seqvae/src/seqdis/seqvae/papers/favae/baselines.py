"""The FAVAE paper's baselines: β-VAE (Higgins et al. 2016) and FHVAE (Hsu et al. 2017)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqdis.core import (
    Batch,
    DataDescription,
    InputError,
    Losses,
    Model,
    Registry,
    Stage,
    TrainConfig,
)
from seqdis.core.blocks import Gaussian, GaussianLikelihood
from seqdis.core.reducer import batch_mean
from seqdis.core.schedules import FlatThenCosine
from seqdis.seqvae.papers.favae.config import BetaVaeConfig, FhvaeConfig
from seqdis.seqvae.papers.favae.networks import build_step_coder
from seqdis.seqvae.papers.favae.resampling import Resampler, stretch

_STD_WITHIN_GROUP = 0.5


class BetaVae(Model):
    """A β-VAE of single steps. A sequence's factors are their average, and decode to one point."""

    variance: Tensor

    def __init__(
        self, config: BetaVaeConfig, description: DataDescription, registry: Registry
    ) -> None:
        super().__init__()
        self.config = config
        self.steps = build_step_coder(config.encoder, description, registry)
        self.encoder = _mlp(self.steps.features, config.width, 2 * config.latents)
        self.decoder = _mlp(config.latents, config.width, self.steps.features)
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


def _mlp(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )


class Fhvae(Model):
    """z₁ ~ N(0, I) belongs to one sequence, and z₂ ~ N(μ₂, 0.25·I) to its group, μ₂ ~ N(0, I).

    The loss is the negative bound, less α·log p(group | z₂). The factors are z₁, then z₂.
    """

    def __init__(
        self, config: FhvaeConfig, description: DataDescription, registry: Registry
    ) -> None:
        super().__init__()
        self.alpha, self.sequences = config.alpha, description.sequences
        groups = config.groups or self.sequences
        if self.sequences % groups:
            raise InputError(
                f"model.groups is {groups}, but {self.sequences} training sequences do not form "
                "that many equal groups."
            )
        self.rungs = (config.latents, config.latents)
        self.resampler = Resampler.of(description, config.window)
        self.window = self.resampler.window
        self.steps = build_step_coder(config.encoder, description, registry)
        features = self.steps.features
        self.encode_z2 = _LstmEncoder(features, config.width, config.latents)
        self.encode_z1 = _LstmEncoder(features + config.latents, config.width, config.latents)
        self.decoder = nn.LSTM(2 * config.latents, config.width, batch_first=True)
        self.output = nn.Linear(config.width, features)
        by_channel = (description.shape[0], *[1] * len(description.shape[1:]))
        self.likelihood = GaussianLikelihood(0.3, learned_shape=by_channel)
        self.group_means = nn.Parameter(torch.randn(groups, config.latents) * _STD_WITHIN_GROUP)

    def encode_factors(self, batch: Batch) -> Gaussian:
        z1, z2, _ = self._encode(self.resampler.resample(batch).values, temperature=0)
        return Gaussian(*(torch.cat(parts, 1) for parts in zip(z1, z2, strict=True)))

    def decode_factors(self, factors: Tensor, length: int) -> Tensor:
        hidden = _states(self.decoder, factors[:, None].expand(-1, self.resampler.length, -1))
        return self.steps.decode(stretch(self.output(hidden), length))

    def loss(self, batch: Batch) -> Losses:
        target = self.resampler.resample(batch)
        z1, z2, z2_sample = self._encode(target.values, temperature=1)
        decoded = self.decode_factors(torch.cat([z1.sample(), z2_sample], 1), self.resampler.length)
        groups = len(self.group_means)
        group = batch.ids % self.sequences * groups // self.sequences
        log_std = torch.full_like(self.group_means, math.log(_STD_WITHIN_GROUP))
        priors = Gaussian(self.group_means, log_std)
        own = priors.map(lambda part: part[group])
        fit_of_groups = priors.log_prob(z2.mean[:, None]).sum(2)
        costs = {
            "nll": target.masked(self.likelihood.nll(decoded, target.values)).flatten(1).sum(1),
            "kl_z1": z1.kl().sum(1),
            "kl_z2": z2.kl(own).sum(1),
            "group_prior": 0.5 * own.mean.square().sum(1) * groups / self.resampler.population,
            "group": nn.functional.cross_entropy(fit_of_groups, group, reduction="none"),
        }
        terms = {name: batch_mean(cost) for name, cost in costs.items()}
        return Losses(terms=terms, weights={"group": self.alpha})

    def stages(self, train: TrainConfig) -> Sequence[Stage]:
        return [
            self.plain_stage(train, self.resampler.span, FlatThenCosine(value=train.learning_rate))
        ]

    def _encode(self, values: Tensor, temperature: float) -> tuple[Gaussian, Gaussian, Tensor]:
        """Return q(z₁ | x, z₂), q(z₂ | x), and the z₂ that was drawn."""
        features = self.steps.encode(values).float()
        z2 = self.encode_z2(features)
        drawn = z2.sample(temperature)
        given = drawn[:, None].expand(-1, features.shape[1], -1)
        return self.encode_z1(torch.cat([features, given], 2)), z2, drawn


class _LstmEncoder(nn.Module):
    def __init__(self, inputs: int, width: int, latents: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width, batch_first=True)
        self.head = nn.Linear(width, 2 * latents)

    def forward(self, features: Tensor) -> Gaussian:
        return Gaussian(*self.head(_states(self.lstm, features)[:, -1]).float().chunk(2, 1))


def _states(lstm: nn.LSTM, inputs: Tensor) -> Tensor:
    """Under any autocast cuDNN would take float16, in which the gradients overflow."""
    with torch.autocast(inputs.device.type, enabled=False):
        return lstm(inputs.float())[0]
