"""FAVAE (Yamada et al. 2019): its losses and the stages of its training."""

import math
from collections.abc import Callable, Iterable, Iterator

import attrs
import torch
from torch import Tensor, nn

from seqdis.core import (
    Batch,
    BatchSource,
    DataDescription,
    Fit,
    Losses,
    Model,
    Objective,
    Registry,
    Stage,
    TrainConfig,
)
from seqdis.core.blocks import Gaussian
from seqdis.core.capacity import CapacityLoss, kl_by_rung, total_correlation
from seqdis.core.reducer import batch_mean
from seqdis.core.schedules import Geometric, Piecewise, Schedule
from seqdis.seqvae.papers.favae.config import FavaeConfig, LadderConfig
from seqdis.seqvae.papers.favae.networks import LadderNetwork, build_step_coder
from seqdis.seqvae.papers.favae.resampling import (
    Resampled,
    Resampler,
    distinct_spans,
    mean_and_variance,
    stretch,
)

_NOISE = 1e-4
_MAX_FIRST_NOISE = 0.1
# A latent must explain this share of what is unexplained, so that noise does not get one.
_UNEXPLAINED_AS_NOISE = 0.003
_PROBE_SHARE = {"hold": 0.75, "auto": 0.25}
_CAPACITY_RISE = Piecewise((0, 0), (0.75, 1))
_MIN_BATCH = 16
_SCORED_FRAMES = 2


class Favae(Model):
    """Minimises w·‖x − x̂‖² + β·Σₗ|KLₗ − Cₗ| + γ·TC: Equation 8 for each level l, where γ = 0.

    Unless it is given, w = 1 / 2σ², with σ² a share of the total variance of a sequence plus a
    share of the present error. A first stage with β = 1, the probe, can measure each Cₗ.
    """

    variance: Tensor
    units: Tensor | None
    first_weights: Tensor

    def __init__(
        self, config: FavaeConfig, description: DataDescription, registry: Registry
    ) -> None:
        super().__init__()
        self.config, self.description = config, description
        self.resampler = Resampler.of(description, config.window)
        self.window = self.resampler.window
        steps = build_step_coder(config.encoder, description, registry)
        self.network = LadderNetwork(config, self.resampler.length, steps)
        self.keeps_probe = config.capacity == "hold"
        self.noise = _noise_schedule(config, self.resampler.population)
        self.bottleneck = CapacityLoss(
            config.latents,
            beta=Piecewise((0, config.beta))
            if config.beta_start is None
            else Geometric(start=config.beta_start, end=config.beta, until=0.6),
            share=Piecewise((0, 1)) if self.keeps_probe else _CAPACITY_RISE,
            capacity=config.given_capacity(),
        )
        in_units = config.error_weight is not None and description.kind == "series"
        self.register_buffer(
            "units", torch.tensor(description.scale).square() if in_units else None
        )
        self.register_buffer("variance", torch.tensor(1.0))
        if config.capacity == "auto":
            weights = nn.utils.parameters_to_vector(self._trained()).detach().clone()
            self.register_buffer("first_weights", weights)

    @property
    def rungs(self) -> tuple[int, ...]:
        return self.config.latents

    def encode_factors(self, batch: Batch) -> Gaussian:
        return self.network.encode(self.resampler.resample(batch).values)

    def decode_factors(self, factors: Tensor, length: int) -> Tensor:
        return self.network.steps.decode(stretch(self.network.decode_features(factors), length))

    def loss(self, batch: Batch) -> Losses:
        return self._main_loss(batch, self.variance.new_ones(()))

    def stages(self, train: TrainConfig) -> Iterator[Stage | Fit]:
        yield Fit(name="scale", fit=lambda source, _: self._measure_scale(self._batches(source)))
        yield from self._ladder_stages(train)

    def _ladder_stages(self, train: TrainConfig) -> list[Stage]:
        size = train.batch_size
        if self.config.batch_values is not None:
            values = self.resampler.length * math.prod(self.description.shape)
            size = min(size, max(_MIN_BATCH, self.config.batch_values // values))
        # Batch norm cannot train on one value, which a level may be down to.
        size = max(size, 2) if self.config.batch_norm else size

        def stage(
            name: str,
            steps: int,
            loss: Callable[[Batch, Tensor], Losses],
            finish: Callable[[BatchSource], None] | None,
            *shares: tuple[float, float],
        ) -> Stage:
            rate: Schedule = Piecewise(*((at, share * train.learning_rate) for at, share in shares))
            objective = Objective(
                loss=loss,
                parameters=self._trained(),
                learning_rate=rate,
                optimizer=self.config.optimizer,
            )
            return Stage(
                name=name,
                steps=max(1, steps),
                batch_size=size,
                window=self.resampler.span,
                objectives=[objective],
                finish=finish,
            )

        stages = []
        rise_and_fall = (0, 0), (0.03, 1), (0.6, 1)
        probing = round(train.steps * _PROBE_SHARE.get(self.config.capacity, 0))
        if self.config.measures_capacity:
            shares = *rise_and_fall, (1, 0.4)
            stages.append(stage("probe", probing, self._probe_loss, self._set_capacity, *shares))
        start = ((0, 0), (0.05, 0.4)) if self.keeps_probe else rise_and_fall
        steps = train.steps - probing
        return [*stages, stage("main", steps, self._main_loss, None, *start, (1, 0.01))]

    def _probe_loss(self, batch: Batch, progress: Tensor) -> Losses:
        posterior, losses = self._shared_losses(batch, self.noise(progress))
        return losses | Losses(terms={"kl": batch_mean(posterior.kl().sum(1))})

    def _main_loss(self, batch: Batch, progress: Tensor) -> Losses:
        noise = self.noise.end if self.keeps_probe else self.noise(progress)
        posterior, losses = self._shared_losses(batch, noise)
        return losses | self.bottleneck(posterior, progress)

    def _shared_losses(self, batch: Batch, noise: Tensor | float) -> tuple[Gaussian, Losses]:
        config = self.config
        target = self.resampler.resample(batch)
        posterior = self.network.encode(target.values)
        sample = posterior.sample()
        error = self._squared_error(self.network.decode_features(sample), target)
        weight: Tensor | float
        if config.error_weight is None:
            weight = 0.5 / (noise * self.variance + _UNEXPLAINED_AS_NOISE * error.detach())
        else:
            weight = config.error_weight
        terms = {"squared_error": error}
        if config.total_correlation:
            population = self.resampler.population
            terms["total_correlation"] = total_correlation(posterior, sample, population)
        weights = {"squared_error": weight, "total_correlation": config.total_correlation}
        return posterior, Losses(terms=terms, weights=weights)

    def _squared_error(self, features: Tensor, target: Resampled) -> Tensor:
        """Sum over a sequence. In training, a few random frames stand for a whole clip."""
        size, length = features.shape[:2]
        if self.training and self.description.kind == "video" and length > _SCORED_FRAMES:
            clips = torch.arange(size, device=features.device)[:, None]
            chosen = (
                clips,
                torch.rand(size, length, device=clips.device).topk(_SCORED_FRAMES).indices,
            )
            features, target = features[chosen], target.select(chosen)
        decoded = self.network.steps.decode(features)
        errors = target.masked(nn.functional.mse_loss(decoded, target.values, reduction="none"))
        errors = errors if self.units is None else errors * self.units
        return batch_mean(errors.sum(tuple(range(1, errors.ndim)))) * (length / features.shape[1])

    @torch.no_grad()
    def _measure_scale(self, batches: Iterable[Batch]) -> None:
        mean, variance = mean_and_variance(map(self.resampler.resample, batches))
        self.variance.copy_(variance.clamp(min=1e-8 * mean.numel()))
        if self.description.kind == "series" and self.config.encoder is None:
            self.network.centre.copy_(mean)
            self.network.spread.copy_((self.variance / mean.numel()).sqrt())

    @torch.no_grad()
    def _set_capacity(self, source: BatchSource) -> None:
        spans = map(self.resampler.resample, self._batches(source))
        parts = [torch.stack(self.network.encode(span.values)) for span in spans]
        self.bottleneck.capacity.copy_(
            kl_by_rung(Gaussian(*torch.cat(parts, 1)), self.config.latents)
        )
        if not self.keeps_probe:
            firsts = self.first_weights.split([weight.numel() for weight in self._trained()])
            for weight, first in zip(self._trained(), firsts, strict=True):
                weight.copy_(first.view_as(weight))

    def _batches(self, source: BatchSource) -> Iterator[Batch]:
        return distinct_spans(source, self.resampler, math.prod(self.description.shape))

    def _trained(self) -> list[nn.Parameter]:
        return [weight for weight in self.network.parameters() if weight.requires_grad]


def _noise_schedule(config: FavaeConfig, population: int) -> Geometric:
    """Anneal the decoder's variance, so that latents become active one factor at a time.

    But a few sequences would then be strung along one latent, so there it starts low.
    """
    first = min(5e-4 * max(1, population / 20) ** 2, _MAX_FIRST_NOISE)
    last = config.noise or _NOISE
    return Geometric(start=config.noise_start or max(first, last), end=last, until=0.7)


def build_autoencoder(
    config: LadderConfig, description: DataDescription, registry: Registry
) -> Favae:
    """The paper's time-convolution autoencoder: FAVAE with β = 0."""
    plain = FavaeConfig(
        **attrs.asdict(config, recurse=False),
        beta=0,
        capacity="false",
        total_correlation=0,
        untangle=False,
    )
    return Favae(plain, description, registry)
