"""FAVAE with our additions: a template before the ladder, and independent latents after it."""

from collections.abc import Iterator
from functools import partial

import attrs
import torch
from torch import Tensor
from torch.nn.functional import pad

from seqdis.core import (
    Batch,
    BatchSource,
    DataDescription,
    Fit,
    Losses,
    Registry,
    Stage,
    TrainConfig,
)
from seqdis.core.blocks import Gaussian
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
from seqdis.seqvae.papers.favae.configs import FavaeConfig
from seqdis.seqvae.papers.favae.model import Favae
from seqdis.seqvae.papers.favae.survey import on_host

_MOST_DERIVED = 4096


class IndependentFavae(Favae):
    """With all of its additions switched off in the config, it is the published model."""

    live: Tensor

    def __init__(
        self, config: FavaeConfig, description: DataDescription, registry: Registry
    ) -> None:
        super().__init__(config, description, registry)
        self.template: TemplateCoder | None = None
        self.code: Code | None = None
        self.condenser: Condenser | None = None
        store_with(
            self,
            template=("template", TemplateCoder),
            code=("code", Code),
            condenser=("condenser", Condenser),
        )
        self.untangling = Untangling(sum(config.latents))
        self.register_buffer("live", torch.ones(sum(config.latents), dtype=torch.bool))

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
        return super().loss(self._coders().left_by_template(batch))

    def stages(self, train: TrainConfig) -> Iterator[Stage | Fit]:
        steps = min(train.steps, train.max_steps or train.steps)
        if self.config.template and self.description.kind == "series" and self.window is None:
            tuning = TemplateTuning().within(steps)
            yield Fit(name="template", fit=lambda source, _: self._find_template(tuning, source))
        if self.template is None:
            *earlier, main = super().stages(train)
            assert isinstance(main, Stage)
            yield from (*earlier, attrs.evolve(main, finish=partial(self._untangle, steps)))
            return
        if self.live.any():
            # Whole sequences are derived, however long they are.
            left, most = self._coders().left_by_template, _MOST_DERIVED * self.timeline.span
            yield Fit(
                name="scale",
                fit=lambda source, _: self._measure_scale(map(left, self._batches(source))),
            )
            for stage in self._ladder_stages(train):
                yield attrs.evolve(stage, derive=left, most_derived=most)
        yield Fit(name="untangle", fit=lambda source, _: self._untangle(steps, source))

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
