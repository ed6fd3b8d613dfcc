"""PDVAE with a transition that samples."""

from collections.abc import Iterator

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, Losses, Model, Objective, Stage, TrainConfig
from seqdis.core.data.batch import BatchSource
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.discovery.finder import PolicyFinder
from seqdis.seqvae.sampled.lessons import UNKNOWN, astray, varied, with_changes
from seqdis.seqvae.sampled.transition import SampledTransition
from seqdis.seqvae.sampled.view import View

_CODE_SIZE = 16
_MEASURED_WINDOWS = 2048
# A state of video is far smaller than the frames for which `train.batch_size` is set.
_VIDEO_BATCH_FACTOR = 4


class SampledPDVAE(Model):
    """The finder labels each step, the view gives it a state, and the transition learns the next.

    Args:
        width: Of the transition's memory.
    """

    def __init__(self, finder: PolicyFinder, view: View, *, width: int) -> None:
        super().__init__()
        self.finder = finder
        self.view = view
        self.codebook = nn.Parameter(torch.randn(finder.most_policies, _CODE_SIZE))
        self.transition = SampledTransition(view.size, _CODE_SIZE, width)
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

    def stages(self, train: TrainConfig) -> Iterator[Stage]:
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
        )

    def roll_out(
        self, context: Batch, steps: int, *, policy: Tensor | None, temperature: float
    ) -> Tensor:
        size, length = context.times.shape
        context = context.steps(max(0, length - self.window), length)
        unknown = context.times.new_full((size, context.times.shape[1] + steps), UNKNOWN)
        told = unknown if policy is None else torch.cat([unknown[:, :-steps], policy], 1)
        states = self.transition.roll_out(self.view.states(context), self._codes(told), temperature)
        return self.view.draw(context, states)

    @torch.no_grad()
    def _labelled_states(self, batch: Batch) -> Batch:
        states = self.view.states(batch)
        policy = self.finder.path(self.finder.policy_costs(batch))
        return evolve(
            batch, values=states.nan_to_num(), mask=~states.isnan(), marks=policy, complete=False
        )

    def _measure(self, source: BatchSource) -> None:
        batch = source.sample(_MEASURED_WINDOWS, self.window)
        assert batch.marks is not None
        self.transition.measure(batch.values.where(batch.mask, torch.nan), batch.marks)
        self.transition.reach.clamp_(max=self.view.reach)

    def _transition_loss(self, batch: Batch) -> Losses:
        assert batch.marks is not None
        states, policy, errors = batch.values.where(batch.mask, torch.nan), batch.marks, None
        if self.training:
            states = varied(states, self.transition.spread, self.view.variation)
            states, policy = with_changes(states, policy, self.view.fade_steps)
            if self.view.strays:
                errors = astray(states, self.transition.spread, self.view.strays)
        return self.transition.loss(states, self._codes(policy), errors)

    def _codes(self, policy: Tensor) -> Tensor:
        codes = nn.functional.embedding(policy.clamp(min=0), self.codebook)
        return codes * (policy != UNKNOWN)[..., None]
