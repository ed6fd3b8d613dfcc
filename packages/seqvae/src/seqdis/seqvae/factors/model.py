"""FAVAE (Yamada et al. 2019): its losses and the stages of its training."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import attrs
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import (
    Batch,
    BatchSource,
    DataDescription,
    Losses,
    Model,
    Objective,
    Registry,
    Stage,
    TrainConfig,
)
from seqdis.core.blocks import Gaussian
from seqdis.core.capacity import CapacityLoss, kl_by_rung, total_correlation
from seqdis.core.compute.reducer import batch_mean
from seqdis.core.schedules import Geometric, Piecewise, Schedule
from seqdis.seqvae.factors.coordinates import Coders
from seqdis.seqvae.factors.fitting import find_code, find_condenser, holds_structure, settle_ladder
from seqdis.seqvae.factors.independence.code import Code
from seqdis.seqvae.factors.independence.condenser import Condenser
from seqdis.seqvae.factors.independence.tuning import AxesTuning
from seqdis.seqvae.factors.independence.tuning import Tuning as CodeTuning
from seqdis.seqvae.factors.template.coder import TemplateCoder, find_template
from seqdis.seqvae.factors.template.tuning import Tuning as TemplateTuning
from seqdis.seqvae.factors.untangling import Untangling
from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.papers.favae.configs import FavaeConfig, LadderConfig
from seqdis.seqvae.papers.favae.network import Network
from seqdis.seqvae.papers.favae.steps import build_step_coder
from seqdis.seqvae.papers.favae.survey import distinct_spans, mean_and_variance, on_host
from seqdis.seqvae.papers.favae.timeline import Resampled, Timeline

_NOISE = 1e-4
_MOST_FIRST_NOISE = 0.1
# A latent must explain this share of what is unexplained, so that noise does not get one.
_UNEXPLAINED_AS_NOISE = 0.003
_PROBE_SHARE = {"hold": 0.75, "auto": 0.25}
_CAPACITY_RISE = Piecewise((0, 0), (0.75, 1))
_LEAST_BATCH = 16
_SCORED_FRAMES = 2
_MOST_DERIVED = 4096


class Favae(Model):
    """Minimises w·‖x − x̂‖² + β·Σₗ|KLₗ − Cₗ| + γ·TC over whole sequences.

    Unless it is given, w = 1 / 2σ², with σ² a share of the total variance of a sequence plus a
    share of the present error.
    """

    variance: Tensor
    units: Tensor | None
    live: Tensor
    first_weights: Tensor

    def __init__(
        self, config: FavaeConfig, description: DataDescription, registry: Registry
    ) -> None:
        super().__init__()
        self.config, self.description = config, description
        self.template: TemplateCoder | None = None
        self.code: Code | None = None
        self.condenser: Condenser | None = None
        store_with(
            self,
            template=("template", TemplateCoder),
            code=("code", Code),
            condenser=("condenser", Condenser),
        )
        self.timeline = Timeline.of(description, config.window)
        self.window = self.timeline.window
        steps = build_step_coder(config.encoder, description, registry)
        self.network = Network(config, self.timeline.length, steps)
        self.keeps_probe = config.capacity == "hold"
        self.noise = _falling_noise(config, self.timeline.population)
        self.bottleneck = CapacityLoss(
            self.rungs,
            beta=Piecewise((0, config.beta))
            if config.beta_start is None
            else Geometric(start=config.beta_start, end=config.beta, until=0.6),
            share=Piecewise((0, 1)) if self.keeps_probe else _CAPACITY_RISE,
            capacity=config.given_capacity(),
        )
        self.untangling = Untangling(sum(self.rungs))
        in_units = config.error_weight is not None and description.kind == "series"
        self.register_buffer(
            "units", torch.tensor(description.scale).square() if in_units else None
        )
        self.register_buffer("variance", torch.tensor(1.0))
        self.register_buffer("live", torch.ones(sum(self.rungs), dtype=torch.bool))
        if config.capacity == "auto":
            weights = nn.utils.parameters_to_vector(self._trained()).detach().clone()
            self.register_buffer("first_weights", weights)

    @property
    def rungs(self) -> tuple[int, ...]:
        """The ladder's rungs, one for the template and the length, and one for the kinds.

        A condenser's latents are a rung too.
        """
        if self.condenser:
            return (*self.config.latents, len(self.condenser.log_std))
        if self.code is None:
            return self.config.latents
        further = int((self.code.chart.kept >= len(self.live)).sum()), self.code.places
        return (*self.config.latents, *filter(None, further))

    def encode_factors(self, batch: Batch) -> Gaussian:
        values = self.timeline.resample(batch).values
        if self.condenser:
            posterior = self.condenser.encode(self._coders().ladder(values).mean, values)
            return posterior.map(lambda part: pad(part, (len(self.live), 0)).to(values.device))
        if self.code is None:
            return self._coders().ladder(values)
        blank = values.new_zeros(len(values), sum(self.rungs))
        used = self._used(self.code).to(blank.device)
        posterior = self.code.encode(self._coders().encode(batch), values)
        return posterior.map(lambda part: blank.index_copy(1, used, part.to(blank)))

    def decode_factors(self, factors: Tensor, length: int) -> Tensor:
        if self.condenser:
            factors = self.condenser.decode(factors[:, len(self.live) :])
        if self.code is None:
            return self._coders().climb_down(factors, length)
        return self._coders().decode(self._coordinates(self.code, factors), length)

    def lengths_of(self, factors: Tensor) -> Tensor | None:
        if self.code is None or not self.code.keeps_last:
            return None
        lengths = self._coordinates(self.code, factors)[:, -1].exp()
        return lengths.clamp(1, 2 * self.timeline.span).round().long()

    def loss(self, batch: Batch) -> Losses:
        return self._main_loss(self._coders().left_by_template(batch), self.variance.new_ones(()))

    def stages(self, train: TrainConfig) -> Iterator[Stage]:
        def fitting(name: str, fit: Callable[[BatchSource], None]) -> Stage:
            span = self.timeline.span
            return Stage(name=name, steps=0, batch_size=1, window=span, objectives=(), finish=fit)

        steps = min(train.steps, train.max_steps or train.steps)
        untangle = partial(self._untangle, steps)
        if self.config.template and self.description.kind == "series" and self.window is None:
            yield fitting("template", partial(self._find_template, TemplateTuning().within(steps)))
        scale = fitting("scale", self._measure_scale)
        if self.template is None:
            yield from (scale, *self._ladder_stages(train, untangle))
            return
        if self.live.any():
            # Whole sequences are derived, however long they are.
            left, most = self._coders().left_by_template, _MOST_DERIVED * self.timeline.span
            for stage in (scale, *self._ladder_stages(train, None)):
                yield attrs.evolve(stage, derive=left, most_derived=most)
        yield fitting("untangle", untangle)

    def _ladder_stages(
        self, train: TrainConfig, last: Callable[[BatchSource], None] | None
    ) -> list[Stage]:
        size = train.batch_size
        if self.config.batch_values is not None:
            values = self.timeline.length * math.prod(self.description.shape)
            size = min(size, max(_LEAST_BATCH, self.config.batch_values // values))
        # Batch norm cannot train on one value, which a rung may be down to.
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
                window=self.timeline.span,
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
        return [*stages, stage("main", steps, self._main_loss, last, *start, (1, 0.01))]

    def _probe_loss(self, batch: Batch, progress: Tensor) -> Losses:
        posterior, losses = self._shared_losses(batch, self.noise(progress))
        return losses | Losses(terms={"kl": batch_mean(posterior.kl().sum(1))})

    def _main_loss(self, batch: Batch, progress: Tensor) -> Losses:
        noise = self.noise.end if self.keeps_probe else self.noise(progress)
        posterior, losses = self._shared_losses(batch, noise)
        return losses | self.bottleneck(posterior, progress)

    def _shared_losses(self, batch: Batch, noise: Tensor | float) -> tuple[Gaussian, Losses]:
        config = self.config
        target = self.timeline.resample(batch)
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
            population = self.timeline.population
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
    def _measure_scale(self, source: BatchSource) -> None:
        mean, variance = mean_and_variance(self._spans(source))
        self.variance.copy_(variance.clamp(min=1e-8 * mean.numel()))
        if self.description.kind == "series" and self.config.encoder is None:
            self.network.centre.copy_(mean)
            self.network.spread.copy_((self.variance / mean.numel()).sqrt())

    @torch.no_grad()
    def _set_capacity(self, source: BatchSource) -> None:
        parts = [torch.stack(self.network.encode(span.values)) for span in self._spans(source)]
        self.bottleneck.capacity.copy_(kl_by_rung(Gaussian(*torch.cat(parts, 1)), self.rungs))
        if not self.keeps_probe:
            firsts = self.first_weights.split([weight.numel() for weight in self._trained()])
            for weight, first in zip(self._trained(), firsts, strict=True):
                weight.copy_(first.view_as(weight))

    @torch.no_grad()
    def _find_template(self, tuning: TemplateTuning, source: BatchSource) -> None:
        batches = list(self._batches(source))
        series, observed = on_host(map(self.timeline.resample, batches))
        self.template = find_template(series, observed, tuning)
        if self.template:
            left = torch.cat([self._coders().left_by_template(each).values for each in batches])
            self.live.fill_(holds_structure(left.cpu(), series))

    @torch.no_grad()
    def _untangle(self, steps: int, source: BatchSource) -> None:
        config, batches = self.config, list(self._batches(source))
        if self.live.any() and (config.untangle or self.template):
            settle_ladder(self._coders(), batches, config.untangle)
        if self.description.kind == "series":
            self.code = find_code(self._coders(), batches, config, CodeTuning().within(steps))
        elif config.untangle and config.condense:
            tuning = AxesTuning().within(steps)
            self.condenser = find_condenser(self._coders(), batches, self.noise.end, tuning)

    def _coders(self) -> Coders:
        return Coders(
            network=self.network,
            untangling=self.untangling,
            live=self.live,
            template=self.template,
            timeline=self.timeline,
        )

    def _used(self, code: Code) -> Tensor:
        """Where the code's latents stand among all. Those of the ladder keep their places."""
        ladder = code.chart.kept[code.chart.kept < len(self.live)]
        return torch.cat([ladder, torch.arange(len(self.live), sum(self.rungs))])

    def _coordinates(self, code: Code, factors: Tensor) -> Tensor:
        return code.decode(factors.cpu().double()[:, self._used(code)])

    def _spans(self, source: BatchSource) -> Iterator[Resampled]:
        return map(self.timeline.resample, self._batches(source))

    def _batches(self, source: BatchSource) -> Iterator[Batch]:
        return distinct_spans(source, self.timeline, math.prod(self.description.shape))

    def _trained(self) -> list[nn.Parameter]:
        return [weight for weight in self.network.parameters() if weight.requires_grad]


def _falling_noise(config: FavaeConfig, population: int) -> Geometric:
    """Much noise at first makes latents open one at a time, each for a whole factor.

    But a few sequences would then be strung along one latent, so they start with little.
    """
    first = min(5e-4 * max(1, population / 20) ** 2, _MOST_FIRST_NOISE)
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
