"""FAVAE with our additions: a template in place of the ladder, and independent latents."""

from collections.abc import Iterator
from functools import partial

import attrs
import torch
from torch import Tensor

from seqdis.core import Batch, BatchSource, DataDescription, Fit, Registry, Stage, TrainConfig
from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.code import Code, fit_code
from seqdis.seqvae.factors.coders import (
    Coder,
    Coordinates,
    LadderCoder,
    block_diagonal,
    log_lengths,
)
from seqdis.seqvae.factors.ica import Budget
from seqdis.seqvae.factors.selection import keeping, select
from seqdis.seqvae.factors.template.coder import TemplateCoder, find_template
from seqdis.seqvae.factors.template.hyperparameters import Hyperparameters
from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.papers.favae.config import FavaeConfig
from seqdis.seqvae.papers.favae.model import Favae
from seqdis.seqvae.papers.favae.resampling import stacked_on_cpu

# A template that needs more is only a flexible regression, whose parameters are far apart for
# sequences that look alike.
_MAX_TEMPLATE_FACTORS = 6


class IndependentFavae(Favae):
    """With all of its additions switched off in the config, it is the published model.

    Latents that are not in use equal the prior. With a template, those are all of the ladder's.
    """

    def __init__(
        self, config: FavaeConfig, description: DataDescription, registry: Registry
    ) -> None:
        super().__init__(config, description, registry)
        self.latents = sum(config.latents)
        self.template: TemplateCoder | None = None
        self.code: Code | None = None
        store_with(self, template=("template", TemplateCoder), code=("code", Code))

    @property
    def rungs(self) -> tuple[int, ...]:
        """The latents at each level of the ladder, and then those of the template or length."""
        further = int((self._places(self.code) >= self.latents).sum()) if self.code else 0
        return (*self.config.latents, further) if further else self.config.latents

    @property
    def latent_scales(self) -> Tensor:
        ones = torch.ones(sum(self.rungs), dtype=torch.float64)
        return ones.index_copy(0, self._places(self.code), self.code.scale) if self.code else ones

    def encode_factors(self, batch: Batch) -> Gaussian:
        if self.code is None:
            return super().encode_factors(batch)
        coordinates = self._coder.encode(self.resampler.resample(batch))
        posterior = self.code.encode(coordinates.joined(log_lengths(batch.lengths)))
        prior = self.variance.new_zeros(len(batch.lengths), sum(self.rungs))
        places = self._places(self.code).to(prior.device)
        return posterior.map(lambda part: prior.index_copy(1, places, part.to(prior)))

    def decode_factors(self, factors: Tensor, length: int) -> Tensor:
        if self.code is None:
            return super().decode_factors(factors, length)
        coordinates = self._coordinates(self.code, factors)[:, :-1]
        return self._coder.decode(coordinates, length).to(factors.device)

    def lengths_of(self, factors: Tensor) -> Tensor | None:
        if self.code is None or not self.code.selection.keeps_last:
            return None
        return self.resampler.steps_of(self._coordinates(self.code, factors)[:, -1])

    def stages(self, train: TrainConfig) -> Iterator[Stage | Fit]:
        steps = min(train.steps, train.max_steps or train.steps)
        if self.config.template and self.description.kind == "series" and self.window is None:
            yield Fit(name="template", fit=lambda source, _: self._fit_template(steps, source))
        if self.template is None:
            *earlier, main = super().stages(train)
            assert isinstance(main, Stage)
            yield from (*earlier, attrs.evolve(main, finish=partial(self._fit_code, steps)))

    @torch.no_grad()
    def _fit_template(self, steps: int, source: BatchSource) -> None:
        batches = list(self._batches(source))
        series, observed = stacked_on_cpu(map(self.resampler.resample, batches))
        template = find_template(series, observed, Hyperparameters().within(steps))
        if template is None:
            return
        posteriors, metric, timed = self._measure(template, batches)
        residuals = series - template.decode(posteriors.mean[:, :-1], self.resampler.length)
        selection = select(
            posteriors.mean,
            metric,
            variance=series.var(0).sum().item(),
            noise=(residuals * observed).square().mean().item(),
            given=timed,
        )
        if 0 < len(selection.kept) - len(timed) <= _MAX_TEMPLATE_FACTORS:
            self.template = template
            self.code = fit_code(posteriors, metric.mean(0), selection, self._budget(steps))

    @torch.no_grad()
    def _fit_code(self, steps: int, source: BatchSource) -> None:
        if not (self.config.untangle or self.config.duration):
            return
        posteriors, metric, timed = self._measure(self._coder, list(self._batches(source)))
        kept = posteriors.active[:-1].nonzero()[:, 0].tolist() + timed
        if timed or (kept and self.config.untangle):
            selection = keeping(posteriors.mean, kept)
            self.code = fit_code(posteriors, metric.mean(0), selection, self._budget(steps))

    def _measure(self, coder: Coder, batches: list[Batch]) -> tuple[Coordinates, Tensor, list[int]]:
        """Return the posteriors with the log length last, their metric, and its index if used."""
        parts = (coder.encode(self.resampler.resample(batch)) for batch in batches)
        posteriors = Coordinates(*map(torch.cat, zip(*parts, strict=True)))
        metric = coder.metric(posteriors.mean, self.resampler.length).double()
        lengths = log_lengths(torch.cat([batch.lengths for batch in batches]))
        timed = self.config.duration and self.window is None and len(lengths.mean.unique()) > 1
        # The length changes no value. It counts as much as the average active coordinate.
        effect = metric.new_zeros(1, 1, 1)
        if timed:
            effects = metric.mean(0).diagonal() * posteriors.mean.var(0)
            effect += effects.sum() / posteriors.active.sum().clamp(min=1) / lengths.mean.var()
        return posteriors.joined(lengths), block_diagonal(metric, effect), [metric.shape[1]] * timed

    def _budget(self, steps: int) -> Budget | None:
        return Budget().within(steps) if self.config.untangle else None

    @property
    def _coder(self) -> Coder:
        return self.template or LadderCoder(self.network)

    def _places(self, code: Code) -> Tensor:
        """The index of each of the code's latents among all. The ladder's keep theirs."""
        kept = code.selection.kept
        return self.latents + torch.arange(len(kept)) if self.template else kept

    def _coordinates(self, code: Code, factors: Tensor) -> Tensor:
        return code.decode(factors.cpu().double()[:, self._places(code)])
