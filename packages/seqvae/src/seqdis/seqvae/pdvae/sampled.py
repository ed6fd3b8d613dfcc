"""PDVAE with a transition that samples."""

from collections.abc import Iterator

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, Fit, Losses, Model, Objective, Stage, TrainConfig
from seqdis.core.data.batch import BatchSource
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.generators.transition.lessons import astray, off_style, varied, with_changes
from seqdis.seqvae.generators.transition.transition import SampledTransition
from seqdis.seqvae.generators.transition.view import View
from seqdis.seqvae.policies.finder import PolicyFinder

_CODE_SIZE = 16
_MEASURED_WINDOWS, _COOLING_WINDOWS = 2048, 512
# A state of video is far smaller than the frames for which `train.batch_size` is set.
_VIDEO_BATCH_FACTOR = 4


class SampledPDVAE(Model):
    """The finder labels each step, the view gives it a state, and the transition learns the next.

    The transition is told a code: that of the policy, and the style.

    Args:
        width: Of the transition's memory.
    """

    def __init__(self, finder: PolicyFinder, view: View, *, width: int) -> None:
        super().__init__()
        self.finder = finder
        self.view = view
        self.codebook = nn.Parameter(torch.randn(finder.most_policies, _CODE_SIZE))
        self.transition = SampledTransition(view.size, _CODE_SIZE + finder.styles, width)
        self.window = min(view.remembered, finder.description.length)

    @property
    def policies(self) -> int:
        return self.finder.policies

    def without_generator(self) -> Model:
        return self.finder

    def policy_costs(self, batch: Batch) -> Tensor:
        return self.finder.policy_costs(batch)

    def policy_posterior(self, batch: Batch) -> Tensor:
        return self.finder.policy_posterior(batch)

    def policy_path(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.finder.policy_path(batch)

    def loss(self, batch: Batch) -> Losses:
        return self._transition_loss(self._labelled_states(batch)) | self.view.loss(batch)

    def stages(self, train: TrainConfig) -> Iterator[Stage | Fit]:
        yield from self.finder.stages(train)
        yield from self.view.stages(train)
        peak, video = train.learning_rate, self.finder.description.kind == "video"
        objective = Objective(
            loss=lambda batch, _: self._transition_loss(batch),
            parameters=[self.codebook, *self.transition.parameters()],
            learning_rate=Piecewise((0, 0), (0.03, peak), (0.3, peak), (1, peak / 50)),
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

    def roll_out(
        self, context: Batch, steps: int, *, policy: Tensor | None, temperature: float
    ) -> Tensor:
        own = context.values.new_full((len(context.values), self.finder.styles), torch.nan)
        return self.roll_out_in(own, context, steps, policy=policy, temperature=temperature)

    def roll_out_in(
        self,
        style: Tensor,
        context: Batch,
        steps: int,
        *,
        policy: Tensor | None,
        temperature: float,
    ) -> Tensor:
        size, length = context.times.shape
        if self.finder.style and style.isnan().any():
            seen = context.present[..., None] + 1e-9
            own = (self._labels(context)[1] * seen).sum(1) / seen.sum(1)
            style = own.where(style.isnan(), style)
        context = context.steps(max(0, length - self.window), length)
        width = _CODE_SIZE + self.finder.styles
        codes = self.codebook.new_zeros(size, context.times.shape[1] + steps, width)
        if policy is not None:
            codes[:, -steps:] = self._codes(
                policy, style.nan_to_num()[:, None].expand(-1, steps, -1)
            )
        states = self.transition.roll_out(self.view.states(context), codes, temperature)
        return self.view.draw(context, states)

    def _labels(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the policy (B, T) and the style (B, T, Z) of each step."""
        found, device = self.finder.label(batch, styles=True), batch.times.device
        policy, style = torch.from_numpy(found.policy), torch.from_numpy(found.style[:, :, 0])
        return policy.to(device), style.to(device)

    @torch.no_grad()
    def _labelled_states(self, batch: Batch) -> Batch:
        """The style follows the state as further channels."""
        states, (policy, style) = self.view.states(batch), self._labels(batch)
        both = torch.cat([states, style], -1)
        return evolve(
            batch, values=both.nan_to_num(), mask=~both.isnan(), marks=policy, complete=False
        )

    def _states(self, batch: Batch) -> Tensor:
        return batch.values.where(batch.mask, torch.nan)[..., : self.view.size]

    def _measure(self, source: BatchSource) -> None:
        batch = source.sample(_MEASURED_WINDOWS, self.window)
        assert batch.marks is not None
        self.transition.measure(self._states(batch), batch.marks)
        self.transition.reach.clamp_(max=self.view.reach)

    def _cool(self, source: BatchSource) -> None:
        batch = source.sample(_COOLING_WINDOWS, self.window)
        assert batch.marks is not None
        self.transition.cool(self._states(batch), self._codes_of(batch), batch.marks)

    def _transition_loss(self, batch: Batch) -> Losses:
        states, codes, errors = self._states(batch), self._codes_of(batch), None
        if self.training:
            # Varied windows would belie the style that they are told.
            steered = self.finder.styles and not self.view.strays
            if not steered:
                states = varied(states, self.transition.spread, self.view.variation)
            states, codes = with_changes(states, codes, self.view.fade_steps)
            if self.view.strays:
                errors = astray(states, self.transition.spread, self.view.strays)
            elif steered:
                errors = off_style(states)
        return self.transition.loss(states, codes, errors)

    def _codes_of(self, batch: Batch) -> Tensor:
        assert batch.marks is not None
        return self._codes(batch.marks, batch.values[..., self.view.size :])

    def _codes(self, policy: Tensor, style: Tensor) -> Tensor:
        return torch.cat([nn.functional.embedding(policy, self.codebook), style], -1)
