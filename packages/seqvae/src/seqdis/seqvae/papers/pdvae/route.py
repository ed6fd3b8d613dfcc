"""The swappable part of PDVAE: how a policy is inferred."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from attrs import field, frozen
from torch import Tensor, nn

from seqdis.core import Batch, Fit, Losses, Model, Stage, TrainConfig
from seqdis.core.chain import StickyChain
from seqdis.core.schedules import Schedule
from seqdis.seqvae.papers.tdvae.recipe import Recipe


@frozen(kw_only=True, eq=False)
class Choice:
    """The windows to train on, the code (B, T, D) of each step, and the route's own losses."""

    batch: Batch
    codes: Tensor
    losses: Losses = field(factory=lambda: Losses(terms={}))


class Dynamics(Protocol):
    """What a route may ask of the rest of the model."""

    recipe: Recipe

    def dynamics_costs(self, batch: Batch, codes: Tensor) -> Tensor:
        """Return (B, T, K): the dynamics terms of each step under each of the codes (K, D)."""
        ...

    def joint_stage(
        self,
        name: str,
        steps: int,
        train: TrainConfig,
        choose: Callable[[Batch, Tensor], Choice],
        learning_rate: Schedule,
    ) -> Stage:
        """Return a stage that trains the model under the codes that `choose` picks.

        It is given the batch and the progress.
        """
        ...


class PolicyRoute(nn.Module, ABC):
    """Holds the K codes, and tells which one explains a step."""

    @abstractmethod
    def codes(self) -> Tensor:
        """Return (K, D)."""

    @abstractmethod
    def costs(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        """Return (B, T, K) in nats, 0 for padding."""

    @abstractmethod
    def path(self, batch: Batch, dynamics: Dynamics) -> tuple[Tensor, Tensor]:
        """Return the likeliest policies (B, T), and each step's probabilities (B, T, K)."""

    @abstractmethod
    def posterior(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        """Return the probabilities (B, K) of each sequence."""

    @abstractmethod
    def choose(self, batch: Batch, dynamics: Dynamics) -> Choice:
        """Pick the codes as the last stage of training does."""

    @abstractmethod
    def stages(self, train: TrainConfig, dynamics: Dynamics) -> Iterable[Stage | Fit]:
        """Yield every stage of the model's training."""

    @abstractmethod
    def joint_parameters(self) -> Sequence[nn.Parameter]:
        """Return what trains together with the rest of the model."""

    def without_generator(self) -> Model | None:
        """Return the part that finds the policies, if it needs no generator for that."""
        return None


class ChainRoute(PolicyRoute):
    """A route whose costs are negative log likelihoods under a sticky Markov chain."""

    @abstractmethod
    def chain(self) -> StickyChain:
        """Return the prior over policies and their changes."""

    def path(self, batch: Batch, dynamics: Dynamics) -> tuple[Tensor, Tensor]:
        costs = self.costs(batch, dynamics)
        return self.chain().best_path(costs), self.chain().marginals(costs)[0]

    def posterior(self, batch: Batch, dynamics: Dynamics) -> Tensor:
        return (self.chain().log_prior - self.costs(batch, dynamics).sum(1)).softmax(-1)
