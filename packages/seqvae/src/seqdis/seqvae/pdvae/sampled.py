"""PDVAE with an autoregressive generator, conditioned on the discovered policy and style."""

import copy
from collections.abc import Iterator
from typing import Self

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, Fit, Losses, Objective, Stage, TrainConfig
from seqdis.core.compute.devices import has_fast_bfloat16
from seqdis.core.data.batch import BatchSource
from seqdis.core.inference.simulator import Advance
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.generators.transition.augmentation import Augmented
from seqdis.seqvae.generators.transition.transition import SampledTransition
from seqdis.seqvae.generators.transition.view import View
from seqdis.seqvae.pdvae.base import CODE_SIZE, ConditionalGenerator
from seqdis.seqvae.policies.finder_model import FinderModel

_MEASURED_WINDOWS, _REGRESSION_WINDOWS, _ROLLED_WINDOWS = 2048, 2**15, 256
_MAX_BLOCKS, _MAX_RESIDUALS = 2**13, 2**21
# Blocked cross-validation, in blocks of so many steps. The last fold is held out from the network
# for this share of its training.
_FOLD_STEPS, _FOLDS, _HELD_UNTIL = 256, 8, 0.85
# A state of video is far smaller than the frames for which `train.batch_size` is set.
_VIDEO_BATCH_FACTOR = 4
_BFLOAT16_WIDTH = 96


class SampledPDVAE(ConditionalGenerator):
    """The finder labels each step, the view gives it a state, and the transition learns the next.

    The transition is conditioned on a code: the policy's embedding, and the style.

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

        def loss(batch: Batch, progress: Tensor) -> Losses:
            # On a GPU, and at small widths, bfloat16 costs more than it saves.
            gains = progress.is_cpu and self.transition.memory.hidden_size >= _BFLOAT16_WIDTH
            mixed = train.accelerate and gains and has_fast_bfloat16(progress.device)
            with torch.autocast("cpu", torch.bfloat16, mixed):
                return self._transition_loss(batch, progress)

        objective = Objective(
            loss=loss,
            parameters=[
                self.codebook,
                *(one for one in self.transition.parameters() if one.requires_grad),
            ],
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
            finish=self._keep_residuals,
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
        render = self.view.renderer(context)

        def advance(steps: int, policy: Tensor | None, inputs: Tensor | None) -> Tensor:
            codes = unknown[:, :1].expand(-1, steps, -1)
            if policy is not None:
                codes = self._codes(policy, kept.expand(-1, steps, -1))
            if inputs is None:
                inputs = codes.new_full((size, steps, self.view.inputs), torch.nan)
            states = torch.cat(list(map(step, codes.split(1, 1), inputs.split(1, 1))), 1)
            return render(torch.cat([states, inputs], -1))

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
        if lags and self.finder.description.driven:
            batch = source.sample(_ROLLED_WINDOWS, self.window)
            unknown = torch.zeros_like(self._codes_of(batch)[:, :1])
            self.transition.measure_unexplained(self._states(batch), unknown)

    def _keep_residuals(self, source: BatchSource) -> None:
        """With little data fewer blocks are kept, or all nearest neighbours would be duplicates."""
        reach = int(self.transition.reach)
        most = min(_MAX_BLOCKS, _MAX_RESIDUALS // (reach * self.view.size))
        each = (self.window - 1) // reach
        batch = source.sample(1 + most // each, self.window)
        distinct = len((batch.ids[:, None] * 2**32 + batch.times).unique())
        count = 1 + distinct // each
        self.transition.keep_residuals(self._states(batch)[:count], self._codes_of(batch)[:count])

    def _transition_loss(self, batch: Batch, progress: Tensor | float = 0) -> Losses:
        states, codes, transition = self._states(batch), self._codes_of(batch), self.transition
        if not self.training:
            return transition.loss(Augmented(states, codes))
        held = (_folds(batch) == _FOLDS - 1) & (progress < _HELD_UNTIL) & bool(transition.lags)
        return transition.loss(self.view.augment(states, codes, transition), held)

    def _codes_of(self, batch: Batch) -> Tensor:
        """Return (B, T, E), each from a few steps later.

        A label changes in the middle of a change of motion. The code has to precede that change,
        or the transition would never learn to begin one.
        """
        assert batch.marks is not None
        codes = self._codes(batch.marks, batch.values[..., self.view.size + self.view.inputs :])
        later = torch.arange(codes.shape[1], device=codes.device) + (self.transition.reach - 1) // 2
        return codes[:, later.clamp(max=codes.shape[1] - 1)]

    def _codes(self, policy: Tensor, style: Tensor) -> Tensor:
        return torch.cat([nn.functional.embedding(policy, self.codebook), style], -1)


def _folds(batch: Batch) -> Tensor:
    return (batch.ids + batch.times[:, 0] // _FOLD_STEPS) % _FOLDS
