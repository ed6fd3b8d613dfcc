"""The TD-VAE bound (Gregor et al., 2019) and its roll-outs."""

from collections.abc import Iterable

import torch
from attrs import frozen
from torch import Tensor, nn

from seqdis.core import Batch, Losses, Model, Objective, Stage, TrainConfig
from seqdis.core.blocks import Likelihood
from seqdis.core.schedules import Piecewise
from seqdis.seqvae.tdvae.hierarchy import GRID, Hierarchy
from seqdis.seqvae.tdvae.still import keep_still_parts

CONDITION_SIZE = 16


@frozen(kw_only=True, eq=False)
class Networks:
    """The parts of a TD-VAE.

    Attributes:
        encoder: Steps (B, T, ...) -> features (B, T, F, h, w).
        memory: Features -> beliefs of the same shape, each from the steps up to its own.
        decoder: States (B, T, Z, h, w) -> the likelihood's input (B, T, ...).
        cells: h · w.
    """

    encoder: nn.Module
    memory: nn.Module
    hierarchy: Hierarchy
    decoder: nn.Module
    likelihood: Likelihood
    cells: int


@frozen(kw_only=True)
class Recipe:
    """A training window is `context` steps for the bound, then `rollout` steps to predict."""

    context: int
    rollout: int
    rollout_temperature: float
    max_jump: int
    dynamics_weight: float
    siamese_weight: float = 0.0

    @property
    def window(self) -> int:
        return self.context + self.rollout


class TDVAE(Model):
    """Minimises, for each pair of moments t1 < t2 in the context:

        −log p_D(x_t2 | z_t2) + KL(q_S ‖ p_B at t1) + log p_B(z_t2) − log p_T(z_t2 | z_t1)

    and the negative log likelihood of an open-loop roll-out over the rest of the window.
    """

    def __init__(self, networks: Networks, recipe: Recipe) -> None:
        super().__init__()
        self.encoder = networks.encoder
        self.memory = networks.memory
        self.hierarchy = networks.hierarchy
        self.decoder = networks.decoder
        self.likelihood = networks.likelihood
        self.recipe = recipe
        self.jump_codes = nn.Parameter(0.3 * torch.randn(recipe.max_jump, CONDITION_SIZE))

    def loss(self, batch: Batch) -> Losses:
        return self.bound(batch, batch.values.new_zeros(*batch.times.shape, CONDITION_SIZE))

    def stages(self, train: TrainConfig) -> Iterable[Stage]:
        peak = train.learning_rate
        objective = Objective(
            loss=lambda batch, _: self.loss(batch),
            parameters=[parameter for parameter in self.parameters() if parameter.requires_grad],
            learning_rate=Piecewise((0, 0), (0.02, peak), (0.4, peak), (1, peak / 50)),
        )
        return [
            Stage(
                name="train",
                steps=train.steps,
                batch_size=train.batch_size,
                window=self.recipe.window,
                objectives=[objective],
            )
        ]

    def bound(self, batch: Batch, codes: Tensor) -> Losses:
        """Return the losses for each step, given the code (B, T, D) that led into each step."""
        recipe = self.recipe
        past, future = batch.steps(0, recipe.context), batch.steps(recipe.context, recipe.window)
        encoded = self.encoder(past.values)
        beliefs = self.memory(encoded)
        states = self.hierarchy.believe(beliefs, 1)
        present = past.present
        earlier_beliefs, earlier_present, jumps = self._earlier_moments(beliefs, present)
        smoothing, transition = self.hierarchy.dynamics(
            earlier_beliefs,
            states.map(lambda tensor: tensor[:, 1:]),
            jumps + codes[:, 1 : recipe.context],
            sample=True,
        )
        paired = earlier_present & present[:, 1:]
        terms = {
            "reconstruction": self._nll(states.value, past),
            "smoothing": masked_mean(smoothing, paired),
            "transition": masked_mean(transition, paired),
        }
        if recipe.siamese_weight:
            alone = self.hierarchy.believe(encoded, 0, given=states.value).distribution
            terms["siamese"] = masked_mean(states.distribution.kl(alone).sum(GRID), present)
        if future.values.shape[1]:
            ahead = codes[:, recipe.context : recipe.window]
            imagined = self._imagine(states.value[:, -1], ahead, recipe.rollout_temperature)
            terms["rollout"] = self._nll(imagined, future)
        weights = dict.fromkeys(("smoothing", "transition"), recipe.dynamics_weight)
        return Losses(terms=terms, weights={**weights, "siamese": recipe.siamese_weight})

    def roll_out(
        self, context: Batch, steps: int, *, policy: Tensor | None, temperature: float
    ) -> Tensor:
        codes = context.values.new_zeros(len(context.values), steps, CONDITION_SIZE)
        return self.continue_with(context, codes, temperature)

    def continue_with(self, context: Batch, codes: Tensor, temperature: float) -> Tensor:
        """Return the expected steps after a context, one for each of the codes (B, S, D)."""
        beliefs = self.memory(self.encoder(context.values[:, -self.recipe.context :]))
        state = self.hierarchy.believe(beliefs[:, -1], temperature).value
        imagined = self.likelihood.mean(self.decoder(self._imagine(state, codes, temperature)))
        if imagined.ndim == 3:
            return imagined
        decoded_last = self.likelihood.mean(self.decoder(state[:, None]))
        return keep_still_parts(imagined, decoded_last, context.values[:, -1:])

    def _imagine(self, state: Tensor, codes: Tensor, temperature: float) -> Tensor:
        states = []
        for condition in (codes + self.jump_codes[0]).unbind(1):
            state = self.hierarchy.predict(state, condition, temperature).value
            states.append(state.movedim(1, -1))
        return torch.stack(states, 1).movedim(-1, 2)

    def _earlier_moments(self, beliefs: Tensor, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For every step but the first, pick an earlier one: its belief, presence and jump code."""
        if self.recipe.max_jump == 1:
            return beliefs[:, :-1], present[:, :-1], self.jump_codes[0]
        size, length = present.shape
        later = torch.arange(1, length, device=present.device)
        chance = torch.rand(size, length - 1, device=present.device)
        skipped = (chance * later.clamp(max=self.recipe.max_jump)).long()
        picked = torch.arange(size, device=present.device)[:, None], later - 1 - skipped
        return beliefs[picked], present[picked], nn.functional.embedding(skipped, self.jump_codes)

    def _nll(self, states: Tensor, batch: Batch) -> Tensor:
        per_step = self.likelihood(self.decoder(states), batch.values, batch.mask)
        return masked_mean(per_step, batch.present)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Average the values where the mask holds. An empty mask gives 0."""
    return (values * mask).sum() / mask.sum().clamp(min=1)
