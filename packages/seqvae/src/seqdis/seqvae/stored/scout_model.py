"""The first release's PDVAE, in which the dynamics terms join the costs of a Gaussian mixture."""

from collections.abc import Iterable, Sequence

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, DataDescription, Registry, Stage, TrainConfig
from seqdis.core.chain import StickyChain
from seqdis.seqvae.papers.pdvae.model import PDVAE
from seqdis.seqvae.papers.pdvae.route import ChainRoute, Choice, Dynamics
from seqdis.seqvae.papers.tdvae.build import build_networks, fit_recipe
from seqdis.seqvae.papers.tdvae.recipe import CONDITION_SIZE
from seqdis.seqvae.stored.components import ScoutConfig
from seqdis.seqvae.stored.scout import Scout


def build(config: ScoutConfig, description: DataDescription, registry: Registry) -> PDVAE:
    recipe = evolve(fit_recipe(config, description), siamese_weight=config.siamese_weight)
    scout = Scout(description, None if config.policies == "auto" else config.policies)
    route = ScoutRoute(scout, config.dynamics_evidence)
    return PDVAE(build_networks(config, description, registry), recipe, route)


class ScoutRoute(ChainRoute):
    """A step's cost under a policy is the scout's cost plus its dynamics terms under that code."""

    prior: Tensor
    log_redraw: Tensor

    def __init__(self, scout: Scout, dynamics_evidence: float) -> None:
        super().__init__()
        self.codebook = nn.Parameter(torch.zeros(scout.policies, CONDITION_SIZE))
        self.scout = scout
        self.dynamics_evidence = dynamics_evidence
        self.register_buffer("prior", torch.ones(scout.policies))
        self.register_buffer("log_redraw", torch.zeros(()))

    def codes(self) -> Tensor:
        return self.codebook[: self.scout.policies]

    def chain(self) -> StickyChain:
        return StickyChain(self.prior[: self.scout.policies].log().log_softmax(0), self.log_redraw)

    def costs(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        costs = dynamics.dynamics_costs(batch, self.codes())
        most = self.dynamics_evidence * self.scout.step_weight
        return self.scout.costs(batch) + (costs - costs.amin(-1, keepdim=True)).clamp(max=most)

    def choose(self, batch: Batch, dynamics: Dynamics) -> Choice:
        return Choice(batch=batch, codes=self.codebook[self.path(batch, dynamics)[0]])

    def joint_parameters(self) -> Sequence[nn.Parameter]:
        return ()

    def stages(self, train: TrainConfig, dynamics: Dynamics) -> Iterable[Stage]:
        return ()
