"""The route of a stored scout, whose costs the dynamics terms join."""

from collections.abc import Callable, Iterator, Sequence

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, BatchSource, Losses, Objective, Stage, TrainConfig
from seqdis.core.chain import StickyChain
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.legacy_policies.scout import Scout
from seqdis.seqvae.legacy_policies.switching import Switching
from seqdis.seqvae.pdvae.discovered import capped
from seqdis.seqvae.pdvae.route import ChainRoute, Choice, Dynamics
from seqdis.seqvae.tdvae.recipe import CONDITION_SIZE

_GUIDED_SHARE = 0.85
_LONGEST_WINDOW = {"video": 96, "series": 1024}
_SAMPLED_STEPS = {"video": 2**14, "series": 2**17}
_WINDOWS_AT_ONCE = 8


class ScoutRoute(ChainRoute):
    """A step's cost under a policy is the scout's cost plus its dynamics terms under that code."""

    def __init__(self, scout: Scout, switching: Switching, dynamics_evidence: float) -> None:
        super().__init__()
        self.codebook = nn.Parameter(torch.randn(scout.policies, CONDITION_SIZE))
        self.scout = scout
        self.switching = switching
        self.dynamics_evidence = dynamics_evidence

    def codes(self) -> Tensor:
        return self.codebook[: self.scout.policies]

    def chain(self) -> StickyChain:
        return self.switching.chain(self.scout.policies)

    def costs(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        return self.scout.costs(batch) + self._dynamics_costs(batch, dynamics)

    def choose(self, batch: Batch, dynamics: Dynamics) -> Choice:
        return self._choose(batch, dynamics, guided=False)

    def joint_parameters(self) -> Sequence[nn.Parameter]:
        return [self.codebook]

    def evidence_by_count(self) -> Tensor | None:
        weighed = self.scout.evidence[self.scout.evidence.any(1)]
        return weighed if len(weighed) else None

    def stages(self, train: TrainConfig, dynamics: Dynamics) -> Iterator[Stage]:
        """A checkpoint counts four stages. The scout's own two are over, or are cut short."""

        def refit_chain(source: BatchSource) -> None:
            self._fit_chain(source, lambda batch: self.costs(batch, dynamics))

        over = Stage(name="scout", steps=0, batch_size=1, window=1, objectives=[])
        yield over
        # The checkpoint may hold this objective's moments.
        slow = [
            Objective(
                loss=lambda *_: Losses(terms={}),
                parameters=list(signal.parameters()),
                learning_rate=Piecewise((0, 0)),
            )
            for signal in filter(None, [self.scout.slow_signal])
        ]
        yield evolve(
            over,
            name="slow scout",
            objectives=slow,
            finish=lambda source: self._fit_chain(source, self.scout.costs),
        )
        guided = max(1, round(_GUIDED_SHARE * train.steps))
        peak = train.learning_rate
        # Local statistics need steps on both sides of those that are trained on.
        window = min(dynamics.recipe.window + self.scout.span, self.scout.description.length)
        stage = dynamics.joint_stage(
            "guided",
            guided,
            train,
            lambda batch, _: self._choose(batch, dynamics, guided=True),
            Piecewise((0, 0), (0.02, peak), (0.45, peak), (1, peak / 4)),
        )
        yield evolve(stage, window=window)
        stage = dynamics.joint_stage(
            "exact",
            max(1, train.steps - guided),
            train,
            lambda batch, _: self.choose(batch, dynamics),
            Piecewise((0, 0), (0.05, peak / 4), (1, peak / 50)),
        )
        yield evolve(stage, window=window, finish=refit_chain)

    def _choose(self, batch: Batch, dynamics: Dynamics, *, guided: bool) -> Choice:
        with torch.no_grad():
            costs = self.scout.costs(batch)
            batch, costs = _random_part(batch, costs, dynamics.recipe.window)
            if not guided:
                costs = costs + self._dynamics_costs(batch, dynamics)
            certainty, policy = self.chain().marginals(costs)[0].max(-1)
        return Choice(
            batch=batch,
            codes=nn.functional.embedding(policy, self.codebook),
            losses=Losses(terms={}, statistics={"certainty": certainty.mean()}),
        )

    def _dynamics_costs(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        costs = dynamics.dynamics_costs(batch, self.codes())
        # Discounted like the scout's costs, which they would otherwise drown.
        return capped(costs, self.dynamics_evidence * self.scout.step_weight)

    @torch.no_grad()
    def _fit_chain(self, source: BatchSource, costs: Callable[[Batch], Tensor]) -> None:
        data = self.scout.description
        length = min(data.length, _LONGEST_WINDOW[data.kind])
        draws = -(-min(_SAMPLED_STEPS[data.kind], 2 * data.steps) // (length * _WINDOWS_AT_ONCE))
        batches = (source.sample(_WINDOWS_AT_ONCE, length) for _ in range(draws))
        scored = [(costs(batch), batch.present) for batch in batches]
        self.switching.fit(*(torch.cat(part) for part in zip(*scored, strict=True)))


def _random_part(batch: Batch, costs: Tensor, length: int) -> tuple[Batch, Tensor]:
    """Cut `length` steps from anywhere in each window, and their costs."""
    if costs.shape[1] <= length:
        return batch, costs
    room = (batch.lengths - length + 1).clamp(min=1)
    first = (torch.rand_like(room, dtype=torch.float32) * room).long().minimum(room - 1)
    rows = torch.arange(len(first), device=first.device)[:, None]
    picked = rows, first[:, None] + torch.arange(length, device=first.device)
    part = evolve(
        batch,
        values=batch.values[picked],
        mask=batch.mask[picked],
        lengths=(batch.lengths - first).clamp(max=length),
        times=batch.times[picked],
    )
    return part, costs[picked]
