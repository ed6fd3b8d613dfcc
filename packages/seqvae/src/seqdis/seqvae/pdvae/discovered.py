"""Our route to a policy: discover the policies first, and then teach the generator each one."""

from collections.abc import Iterator, Sequence

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, Model, Stage, TrainConfig
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.discovery.finder import PolicyFinder
from seqdis.seqvae.papers.pdvae.route import Choice, Dynamics, PolicyRoute
from seqdis.seqvae.papers.tdvae.recipe import CONDITION_SIZE


class DiscoveredRoute(PolicyRoute):
    """A code for each of the finder's policies.

    Args:
        dynamics_evidence: The most nats by which a step's dynamics terms can speak against a
            policy. At 0 the generator has no say in the labels.
        head_start: Factor of the generator's first learning rates.
    """

    def __init__(
        self, finder: PolicyFinder, *, dynamics_evidence: float, head_start: float
    ) -> None:
        super().__init__()
        self.codebook = nn.Parameter(torch.randn(finder.most_policies, CONDITION_SIZE))
        self.finder = finder
        self.dynamics_evidence = dynamics_evidence
        self.head_start = head_start

    def codes(self) -> Tensor:
        return self.codebook[: self.finder.policies]

    def costs(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        costs = self.finder.policy_costs(batch)
        if not self.dynamics_evidence:
            return costs
        return costs + capped(dynamics.dynamics_costs(batch, self.codes()), self.dynamics_evidence)

    def path(self, costs: Tensor) -> tuple[Tensor, Tensor]:
        return self.finder.path(costs), self.finder.probabilities(costs)

    def posterior(self, costs: Tensor, batch: Batch) -> Tensor:
        return self.finder.shares(costs, batch)

    def choose(self, batch: Batch, dynamics: Dynamics) -> Choice:
        policy = self._label(batch) if batch.marks is None else batch.marks
        return Choice(batch=batch, codes=nn.functional.embedding(policy, self.codebook))

    def joint_parameters(self) -> Sequence[nn.Parameter]:
        return [self.codebook]

    def without_generator(self) -> Model:
        return self.finder

    def stages(self, train: TrainConfig, dynamics: Dynamics) -> Iterator[Stage]:
        yield from self.finder.stages(train)
        peak = train.learning_rate
        start = (0.005, self.head_start * peak) if self.head_start > 1 else (0.02, peak)
        rate = Piecewise((0, 0), start, (0.1, peak), (0.38, peak), (0.85, peak / 4), (1, peak / 50))
        stage = dynamics.joint_stage(
            "generator", train.steps, train, lambda batch, _: self.choose(batch, dynamics), rate
        )
        yield evolve(stage, mark=self._label)

    def _label(self, batch: Batch) -> Tensor:
        return self.finder.path(self.finder.policy_costs(batch))


def capped(costs: Tensor, most: float) -> Tensor:
    """Uncapped, dynamics terms would hand a rare policy's steps to a better trained code."""
    return (costs - costs.amin(-1, keepdim=True)).clamp(max=most)
