"""PDVAE with a transition that samples."""

import copy
from collections.abc import Iterator
from typing import Self

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, Fit, Losses, Objective, Stage, TrainConfig
from seqdis.core.data.batch import BatchSource
from seqdis.core.inference.simulator import Advance
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.generators.transition.lessons import (
    astray,
    misdirected,
    off_style,
    varied,
    with_changes,
)
from seqdis.seqvae.generators.transition.transition import SampledTransition
from seqdis.seqvae.generators.transition.tuning import TUNING
from seqdis.seqvae.generators.transition.view import View
from seqdis.seqvae.pdvae.base import CODE_SIZE, ConditionalGenerator
from seqdis.seqvae.policies.finder_model import FinderModel

_MEASURED_WINDOWS, _COOLING_WINDOWS = 2048, 512
_REGRESSION_WINDOWS = 2**15
# Pieces of so many steps are dealt out to the folds. The network is kept from the last fold for
# this share of its training.
_FOLD_STEPS, _FOLDS, _HELD_UNTIL = 256, 8, 0.85
# A state of video is far smaller than the frames for which `train.batch_size` is set.
_VIDEO_BATCH_FACTOR = 4


class SampledPDVAE(ConditionalGenerator):
    """The finder labels each step, the view gives it a state, and the transition learns the next.

    The transition is told a code: that of the policy, and the style.

    Args:
        width: Of the transition's memory.
    """

    takes_inputs = True

    def __init__(self, finder: FinderModel, view: View, *, width: int) -> None:
        super().__init__(finder)
        self.view = view
        self.transition = SampledTransition(
            view.size,
            CODE_SIZE + finder.styles,
            width,
            inputs=view.inputs,
            lags=view.lags,
            waypoints=not finder.description.driven,
        )
        self.window = min(view.remembered, finder.description.length)

    def loss(self, batch: Batch) -> Losses:
        return self._transition_loss(self._labelled_states(batch)) | self.view.loss(batch)

    def stages(self, train: TrainConfig) -> Iterator[Stage | Fit]:
        yield from self.finder.stages(train)
        yield from self.view.stages(train)
        peak, video = train.learning_rate, self.finder.description.kind == "video"
        objective = Objective(
            loss=self._transition_loss,
            parameters=[self.codebook, *self.transition.parameters()],
            learning_rate=Piecewise((0, 0), (0.03, peak), (0.3, peak), (1, peak / 50)),
            optimizer="muon" if self.transition.lags else "adam",
        )
        yield Stage(
            name="generator",
            steps=train.steps,
            batch_size=train.batch_size * (_VIDEO_BATCH_FACTOR if video else 1),
            window=self.window,
            objectives=[objective],
            derive=self._labelled_states,
            most_derived=self.view.most_steps,
            begin=self._measure,
            finish=self._cool if self.view.strays else None,
        )

    def start(self, context: Batch, *, temperature: float, style: Tensor | None = None) -> Advance:
        size, length = context.times.shape
        if style is None:
            style = context.values.new_full((size, self.finder.styles), torch.nan)
        if self.finder.style and style.isnan().any():
            seen = context.present[..., None] + 1e-9
            own = (self._policy_and_style(context)[1] * seen).sum(1) / seen.sum(1)
            style = own.where(style.isnan(), style)
        kept = style.nan_to_num()[:, None]
        context = context.steps(max(0, length - self.window), length)
        unknown = self.codebook.new_zeros(*context.times.shape, CODE_SIZE + self.finder.styles)
        step = self.transition.start(self.view.states(context), unknown, temperature)
        made: list[Tensor] = []

        def advance(steps: int, policy: Tensor | None, inputs: Tensor | None) -> Tensor:
            codes = unknown[:, :1].expand(-1, steps, -1)
            if policy is not None:
                codes = self._codes(policy, kept.expand(-1, steps, -1))
            if inputs is None:
                inputs = codes.new_full((size, steps, self.view.inputs), torch.nan)
            states = torch.cat(list(map(step, codes.split(1, 1), inputs.split(1, 1))), 1)
            made.append(torch.cat([states, inputs], -1))
            # A picture depends on all the states since the context.
            drawn = made if context.values.ndim > 3 else [made.pop()]
            return self.view.draw(context, torch.cat(drawn, 1))[:, -steps:]

        return advance

    def linear_baseline(self) -> Self | None:
        """Return a copy that forecasts by its ridge regressions alone, if any were fitted."""
        if not ((ridge := self.transition.waypoint.linear) and ridge.weight.any()):
            return None
        baseline = copy.deepcopy(self, {id(self.finder): self.finder})
        for parameter in baseline.transition.parameters():
            nn.init.zeros_(parameter)
        return baseline

    @torch.no_grad()
    def _labelled_states(self, batch: Batch) -> Batch:
        """The style follows the state as further channels."""
        states, (policy, style) = self.view.states(batch), self._policy_and_style(batch)
        both = torch.cat([states, style], -1)
        return evolve(
            batch,
            values=both.nan_to_num(),
            mask=~both.isnan(),
            marks=policy,
            surroundings=None,
            complete=False,
        )

    def _states(self, batch: Batch) -> Tensor:
        return batch.values.where(batch.mask, torch.nan)[..., : self.view.size + self.view.inputs]

    def _measure(self, source: BatchSource) -> None:
        batch = source.sample(_MEASURED_WINDOWS, self.window)
        assert batch.marks is not None
        self.transition.measure(self._states(batch), batch.marks, self.view.reach)
        if lags := self.transition.lags:
            length = min(self.window, lags + 1 + int(self.transition.reach))
            batch = source.sample(_REGRESSION_WINDOWS, length)
            self.transition.regress(self._states(batch), _folds(batch) % 2 == 0)

    def _cool(self, source: BatchSource) -> None:
        batch = source.sample(_COOLING_WINDOWS, self.window)
        assert batch.marks is not None
        self.transition.cool(self._states(batch), self._codes_of(batch), batch.marks)

    def _transition_loss(self, batch: Batch, progress: Tensor | float = 0) -> Losses:
        states, codes, view = self._states(batch), self._codes_of(batch), self.view
        if not self.training:
            return self.transition.loss(states, codes)
        if view.strays:
            spread = self.transition.spread
            varying = varied(states, spread, view.variation)
            states, codes = with_changes(varying, codes, view.fade_steps)
            return self.transition.loss(states, codes, astray(states, spread, view.strays))
        spliced, codes = with_changes(states, codes, view.fade_steps)
        faded = (spliced - states)[..., : view.size].nan_to_num().abs().amax(1, keepdim=True)
        corrupted, errors = self._corrupted(spliced)
        chosen = torch.rand_like(errors[:, :1, :1]) < TUNING.corrupted
        slack = faded * self.transition.reach / view.fade_steps
        slack = slack + chosen * errors.square().mean(1, keepdim=True).sqrt()
        held = (_folds(batch) == _FOLDS - 1) & (progress < _HELD_UNTIL) & bool(self.transition.lags)
        states = corrupted.where(chosen, spliced)
        return self.transition.loss(states, codes, chosen * errors, slack / 2, held)

    def _corrupted(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Return a series, and errors of its past that only the inputs and the code can undo."""
        data, own = self.finder.description, states[..., : self.view.size]
        if data.body and data.body.partners:
            states, errors = misdirected(states, self.view.size, data.scale[-1])
            return states, errors + off_style(own)
        return states, astray(own, 0, 1) if data.inputs else off_style(own)

    def _codes_of(self, batch: Batch) -> Tensor:
        assert batch.marks is not None
        return self._codes(batch.marks, batch.values[..., self.view.size + self.view.inputs :])

    def _codes(self, policy: Tensor, style: Tensor) -> Tensor:
        return torch.cat([nn.functional.embedding(policy, self.codebook), style], -1)


def _folds(batch: Batch) -> Tensor:
    return (batch.ids + batch.times[:, 0] // _FOLD_STEPS) % _FOLDS
