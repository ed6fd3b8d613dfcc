"""PDVAE: TD-VAE with a policy in its dynamics."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from seqdis.core import Batch, Fit, Losses, Model, Objective, Stage, TrainConfig
from seqdis.core.schedules import Schedule
from seqdis.seqvae.papers.pdvae.route import Choice, PolicyRoute
from seqdis.seqvae.papers.tdvae.model import TDVAE
from seqdis.seqvae.papers.tdvae.recipe import Networks, Recipe

# Bounds the memory that scoring a long sequence under every code takes.
_CELLS_AT_ONCE = 2**14


class PDVAE(TDVAE):
    """Smoothing and transition take a policy's code, and the Siamese term KL(p_B ‖ p_O) is added.

    p_O is the belief from the present frame alone. One frame cannot show the policy, so keeping
    the belief close to it leaves the policy to the code.
    """

    def __init__(self, networks: Networks, recipe: Recipe, route: PolicyRoute) -> None:
        super().__init__(networks, recipe)
        self.route = route
        self._cells = networks.cells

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

    def dynamics_costs(self, batch: Batch, codes: Tensor) -> Tensor:
        """Return (B, T, K), with no noise. A step costs nothing unless the one before is there.

        The memory only ever trained on one context, so it reads the sequence in pieces of that
        length, each starting on the last step of the one before.
        """
        size, length = batch.times.shape
        if length == 1:
            return codes.new_zeros(size, 1, len(codes))
        pairs = self.recipe.context - 1
        device = batch.times.device
        firsts = torch.arange(0, length - 1, pairs, device=device)
        steps = (firsts[:, None] + torch.arange(pairs + 1, device=device)).clamp(max=length - 1)
        rows = torch.arange(size, device=device)[:, None, None].expand(-1, len(steps), 1)
        pieces = torch.cat([rows, steps.expand(size, -1, -1)], -1).flatten(0, 1)
        at_once = max(1, _CELLS_AT_ONCE // (pairs * len(codes) * self._cells))
        costs = torch.cat(
            [
                self._piece_costs(batch.values[part[:, :1], part[:, 1:]], codes)
                for part in pieces.split(at_once)
            ]
        )
        paired = batch.present[:, :-1] & batch.present[:, 1:]
        by_step = costs.reshape(size, -1, len(codes))[:, : length - 1] * paired[..., None]
        return nn.functional.pad(by_step, (0, 0, 1, 0))

    def _piece_costs(self, pieces: Tensor, codes: Tensor) -> Tensor:
        beliefs = self.summary(self.memory(self.encoder(pieces)))[:, :, None]
        later = self.hierarchy.believe(beliefs[:, 1:], 0)
        smoothing, transition = self.hierarchy.dynamics(
            beliefs[:, :-1], later, codes + self.jump_codes[0], sample=False
        )
        return smoothing + transition

    def _loss_under(self, choice: Choice) -> Losses:
        return self.bound(choice.batch, choice.codes) | choice.losses
