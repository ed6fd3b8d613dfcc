"""The exact policy posterior: try every code, and see which explains each step."""

from collections.abc import Callable, Iterator, Sequence

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, BatchSource, Losses, Objective, Stage, TrainConfig
from seqdis.core.chain import StickyChain
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.pdvae.route import Choice, Dynamics, PolicyRoute
from seqdis.seqvae.pdvae.switching import Switching
from seqdis.seqvae.scout.scout import Scout
from seqdis.seqvae.scout.signals import VideoSignal
from seqdis.seqvae.tdvae.model import CONDITION_SIZE

_GUIDED_SHARE = 0.85
_REFIT_SHARE = 0.25


class ExactRoute(PolicyRoute):
    """A step's cost under a policy is the scout's cost plus its dynamics terms under that code.

    From a random start the dynamics terms split a common policy sooner than they find a rare one.
    So the scout first groups the data and guides the codes, and only then do they join in.

    Args:
        scout_steps: Steps that the scout's network trains for. A series needs none.
        dynamics_evidence: The most nats by which a step's dynamics terms can speak against a
            policy. Uncapped, they would hand a rare policy's clips to a better trained code.
    """

    def __init__(
        self, scout: Scout, switching: Switching, *, scout_steps: int, dynamics_evidence: float
    ) -> None:
        super().__init__()
        self.codebook = nn.Parameter(torch.randn(scout.policies, CONDITION_SIZE))
        self.scout = scout
        self.switching = switching
        self.scout_steps = scout_steps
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
        def refit_chain(source: BatchSource) -> None:
            self._fit_chain(source, lambda batch: self.costs(batch, dynamics), _REFIT_SHARE)

        yield from self._scout_stages(train, dynamics.recipe.window)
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

    def _scout_stages(self, train: TrainConfig, window: int) -> Iterator[Stage]:
        scout, peak = self.scout, 2 * train.learning_rate

        def settle(source: BatchSource) -> None:
            scout.fit_slowly(source)
            self._fit_chain(source, scout.costs, 1.0)

        def stage(name: str, signal: nn.Module | None, finish: Callable[..., None]) -> Stage:
            objectives = []
            if isinstance(signal, VideoSignal):
                objective = Objective(
                    loss=lambda batch, _: signal.actions.loss(batch),
                    parameters=list(signal.parameters()),
                    learning_rate=Piecewise((0, 0), (0.02, peak), (0.45, peak), (1, peak / 10)),
                )
                objectives.append(objective)
            return Stage(
                name=name,
                steps=self.scout_steps if objectives else 0,
                batch_size=2 * train.batch_size,
                window=window,
                objectives=objectives,
                finish=finish,
            )

        yield stage("scout", scout.signal, scout.fit)
        slow = stage("slow scout", scout.slow_signal, settle)
        yield slow if scout.unclear else evolve(slow, steps=0)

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
        most = self.dynamics_evidence * self.scout.step_weight
        return (costs - costs.amin(-1, keepdim=True)).clamp(max=most)

    @torch.no_grad()
    def _fit_chain(
        self, source: BatchSource, costs: Callable[[Batch], Tensor], share: float
    ) -> None:
        scored = [(costs(batch), batch.present) for batch in self.scout.survey(source, share)]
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
