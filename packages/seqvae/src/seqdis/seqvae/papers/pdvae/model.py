"""PDVAE (Section 3): TD-VAE with a policy in its dynamics, and the interface that infers that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

from attrs import field, frozen
from torch import Tensor, nn

from seqdis.core import Batch, Fit, Losses, Model, Objective, Stage, TrainConfig
from seqdis.core.chain import StickyChain
from seqdis.core.schedules import Schedule
from seqdis.seqvae.papers.tdvae.model import TDVAE, Networks, Recipe


@frozen(kw_only=True, eq=False)
class Choice:
    """The windows to train on, the code (B, T, D) of each step, and the route's own losses."""

    batch: Batch
    codes: Tensor
    losses: Losses = field(factory=lambda: Losses(terms={}))


class PDVAE(TDVAE):
    """Equation 4: q_S and p_T take a policy's code, and the Siamese term KL(p_B ‖ p_O) is added.

    p_O is the belief from the present frame alone. One frame cannot show the policy, so keeping
    the belief close to it leaves the policy to the code.
    """

    def __init__(self, networks: Networks, recipe: Recipe, route: "PolicyRoute") -> None:
        super().__init__(networks, recipe)
        self.route = route

    @property
    def policies(self) -> int:
        return len(self.route.codes())

    def loss(self, batch: Batch) -> Losses:
        return self._loss_under(self.route.choose(batch, self))

    def stages(self, train: TrainConfig) -> Iterable[Stage | Fit]:
        return self.route.stages(train, self)

    def policy_costs(self, batch: Batch) -> Tensor:
        return self.route.costs(batch, self)

    def policy_posterior(self, batch: Batch) -> Tensor:
        return self.route.posterior(batch, self)

    def policy_path(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.route.path(batch, self)

    def without_generator(self) -> Model | None:
        return self.route.without_generator()

    def _codes_of(self, context: Batch, steps: int, policy: Tensor | None) -> Tensor:
        if policy is None:
            policy = self.policy_posterior(context).argmax(1, keepdim=True).expand(-1, steps)
        return self.route.codes()[policy]

    def joint_stage(
        self,
        name: str,
        steps: int,
        train: TrainConfig,
        choose: Callable[[Batch, Tensor], Choice],
        learning_rate: Schedule,
    ) -> Stage:
        """Train under the codes that `choose` picks, given a batch and the progress."""
        of_route = set(self.route.parameters())
        own = [each for each in self.parameters() if each.requires_grad and each not in of_route]
        objective = Objective(
            loss=lambda batch, progress: self._loss_under(choose(batch, progress)),
            parameters=[*own, *self.route.joint_parameters()],
            learning_rate=learning_rate,
            optimizer=self.recipe.optimizer,
        )
        return Stage(
            name=name,
            steps=steps,
            batch_size=train.batch_size,
            window=self.recipe.window,
            objectives=[objective],
        )

    def _loss_under(self, choice: Choice) -> Losses:
        return self.bound(choice.batch, choice.codes) | choice.losses


class PolicyRoute(nn.Module, ABC):
    """Holds the K codes, and tells which one explains a step."""

    @abstractmethod
    def codes(self) -> Tensor:
        """Return (K, D)."""

    @abstractmethod
    def costs(self, batch: Batch, model: PDVAE) -> Tensor:
        """Return (B, T, K) in nats, 0 for padding."""

    @abstractmethod
    def path(self, batch: Batch, model: PDVAE) -> tuple[Tensor, Tensor]:
        """Return the likeliest policies (B, T), and each step's probabilities (B, T, K)."""

    @abstractmethod
    def posterior(self, batch: Batch, model: PDVAE) -> Tensor:
        """Return the probabilities (B, K) of each sequence."""

    @abstractmethod
    def choose(self, batch: Batch, model: PDVAE) -> Choice:
        """Pick the codes as the last stage of training does."""

    @abstractmethod
    def stages(self, train: TrainConfig, model: PDVAE) -> Iterable[Stage | Fit]:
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

    def path(self, batch: Batch, model: PDVAE) -> tuple[Tensor, Tensor]:
        costs = self.costs(batch, model)
        return self.chain().best_path(costs), self.chain().marginals(costs)[0]

    def posterior(self, batch: Batch, model: PDVAE) -> Tensor:
        return (self.chain().log_prior - self.costs(batch, model).sum(1)).softmax(-1)
