"""The exact policy posterior: try every code, and see which explains the sequence."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqdis.core import Batch, BatchSource, Losses, Stage, TrainConfig
from seqdis.core.reducer import batch_mean
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.pdvae.route import Choice, Dynamics, PolicyRoute
from seqdis.seqvae.pdvae.scout import Scout
from seqdis.seqvae.tdvae.model import CONDITION_SIZE

_GUIDED_SHARE = 0.75
_PRIOR_RATE = 0.01
# Keeps a policy that a few batches lacked from becoming impossible.
_LEAST_PRIOR = 1e-3


class ExactRoute(PolicyRoute):
    """q(π = k | x) ∝ prior_k · exp(−Σ_t dynamics terms of step t under code k).

    From a random start this posterior splits a common policy sooner than it finds a rare one. So a
    scout first groups the sequences, the codes are trained on those groups, and only then does the
    posterior take over.
    """

    def __init__(self, policies: int, scout: Scout) -> None:
        super().__init__()
        self.codes = nn.Parameter(torch.randn(policies, CONDITION_SIZE))
        self.register_buffer("prior", torch.full((policies,), 1 / policies))
        self.scout = scout

    def costs(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        return dynamics.dynamics_costs(batch, self.codes)

    def choose(self, batch: Batch, dynamics: Dynamics) -> Choice:
        with torch.no_grad():
            posterior = self.posterior(batch, dynamics)
            if self.training:
                self.prior.lerp_(batch_mean(posterior).clamp(min=_LEAST_PRIOR), _PRIOR_RATE)
        certainty = Losses(terms={}, statistics={"certainty": posterior.amax(1).mean()})
        return Choice(codes=self._for_each_step(posterior.argmax(1), batch), losses=certainty)

    def joint_parameters(self) -> Sequence[nn.Parameter]:
        return list(self.parameters(recurse=False))

    def stages(self, train: TrainConfig, dynamics: Dynamics) -> Sequence[Stage]:
        guided = max(1, round(_GUIDED_SHARE * train.steps))
        peak = train.learning_rate
        return [
            self.scout.stage(train, finish=self._adopt_groups),
            dynamics.joint_stage(
                "guided",
                guided,
                train,
                self._follow_scout,
                Piecewise((0, 0), (0.02, peak), (0.5, peak), (1, peak / 3)),
            ),
            dynamics.joint_stage(
                "exact",
                max(1, train.steps - guided),
                train,
                lambda batch: self.choose(batch, dynamics),
                Piecewise((0, 0), (0.03, peak / 3), (1, peak / 50)),
            ),
        ]

    def _adopt_groups(self, source: BatchSource) -> None:
        self.prior.copy_(self.scout.form_groups(source, len(self.prior)).clamp(min=_LEAST_PRIOR))

    def _follow_scout(self, batch: Batch) -> Choice:
        return Choice(codes=self._for_each_step(self.scout.group_of(batch), batch))

    def _for_each_step(self, policy: Tensor, batch: Batch) -> Tensor:
        return nn.functional.embedding(policy[:, None].expand_as(batch.times), self.codes)
