"""PDVAE trained on pseudo-labels: the discovered policies, each with a learned embedding."""

from collections.abc import Iterator, Sequence

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, Fit, Model, Stage, TrainConfig
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.papers.pdvae.model import PDVAE, Choice, PolicyRoute
from seqdis.seqvae.papers.tdvae.model import CONDITION_SIZE
from seqdis.seqvae.policies.finder_model import FinderModel


class DiscoveredRoute(PolicyRoute):
    """A code for each of the finder's policies."""

    def __init__(self, finder: FinderModel) -> None:
        super().__init__()
        self.codebook = nn.Parameter(torch.randn(finder.most_policies, CONDITION_SIZE))
        self.finder = finder

    def codes(self) -> Tensor:
        return self.codebook[: self.finder.policies]

    def costs(self, batch: Batch, model: PDVAE) -> Tensor:
        return self.finder.policy_costs(batch)

    def path(self, batch: Batch, model: PDVAE) -> tuple[Tensor, Tensor]:
        return self.finder.policy_path(batch)

    def posterior(self, batch: Batch, model: PDVAE) -> Tensor:
        return self.finder.policy_posterior(batch)

    def choose(self, batch: Batch, model: PDVAE) -> Choice:
        policy = self._label(batch) if batch.marks is None else batch.marks
        return Choice(batch=batch, codes=nn.functional.embedding(policy, self.codebook))

    def joint_parameters(self) -> Sequence[nn.Parameter]:
        return [self.codebook]

    def without_generator(self) -> Model:
        return self.finder

    def stages(self, train: TrainConfig, model: PDVAE) -> Iterator[Stage | Fit]:
        yield from self.finder.stages(train)
        peak = train.learning_rate
        rate = Piecewise((0, 0), (0.02, peak), (0.38, peak), (0.85, peak / 4), (1, peak / 50))
        stage = model.joint_stage(
            "generator", train.steps, train, lambda batch, _: self.choose(batch, model), rate
        )
        yield evolve(stage, mark=self._label)

    def _label(self, batch: Batch) -> Tensor:
        return self.finder.policy_path(batch)[0]
