"""The TD-VAE bound (Gregor et al., 2019) and its roll-outs."""

from collections.abc import Iterable

import torch
from attrs import Factory, evolve, frozen
from torch import Tensor, nn

from seqdis.core import Batch, Losses, Model, Stage, TrainConfig
from seqdis.core.blocks import Likelihood
from seqdis.core.compute.reducer import masked_mean
from seqdis.core.model import OptimizerName
from seqdis.core.schedules import Piecewise, Schedule
from seqdis.seqvae.tdvae.hierarchy import GRID, Hierarchy
from seqdis.seqvae.tdvae.still import keep_still_parts

CONDITION_SIZE = 16
# Steps of a roll-out. More would fall out of the cache.
_DECODED_AT_ONCE = 16


@frozen(kw_only=True, eq=False)
class Networks:
    """The parts of a TD-VAE.

    Attributes:
        encoder: Steps (B, T, ...) -> features (B, T, F, h, w).
        memory: Features -> traces of the same shape, each from the steps up to its own.
        summary: Traces, or the features of single steps, -> beliefs.
        decoder: States (B, T, Z, h, w) -> the likelihood's input (B, T, ...).
        cells: h · w of the state.
        condition_size: Numbers in a policy's code.
    """

    encoder: nn.Module
    memory: nn.Module
    summary: nn.Module = Factory(nn.Identity)
    hierarchy: Hierarchy
    decoder: nn.Module
    likelihood: Likelihood
    cells: int
    condition_size: int = CONDITION_SIZE


@frozen(kw_only=True)
class Recipe:
    """A training window is `context` steps for the bound, then `rollout` steps to predict.

    Attributes:
        published: As in the PDVAE paper: a clip trains on one random pair of neighbours, at a
            constant learning rate, and generated frames are left as they are decoded.
    """

    context: int
    rollout: int
    rollout_temperature: float
    max_jump: int
    dynamics_weight: float
    siamese_weight: float = 0.0
    published: bool = False
    optimizer: OptimizerName = "adam"

    @property
    def window(self) -> int:
        return self.context + self.rollout

    def learning_rate(self, peak: float) -> Schedule:
        if self.published:
            return Piecewise((0, peak))
        return Piecewise((0, 0), (0.02, peak), (0.4, peak), (1, peak / 50))


class TDVAE(Model):
    """Minimises, for each pair of moments t1 < t2 in the context:

        −log p_D(x_t2 | z_t2) + KL(q_S ‖ p_B at t1) + log p_B(z_t2) − log p_T(z_t2 | z_t1)

    and the negative log likelihood of an open-loop roll-out over the rest of the window.
    """

    jump_codes: Tensor

    def __init__(self, networks: Networks, recipe: Recipe) -> None:
        super().__init__()
        self.encoder = networks.encoder
        self.memory = networks.memory
        self.summary = networks.summary
        self.hierarchy = networks.hierarchy
        self.decoder = networks.decoder
        self.likelihood = networks.likelihood
        self.recipe = recipe
        jumps = recipe.max_jump, networks.condition_size
        if recipe.published:
            self.register_buffer("jump_codes", torch.zeros(jumps), persistent=False)
        else:
            self.jump_codes = nn.Parameter(0.3 * torch.randn(jumps))

    def loss(self, batch: Batch) -> Losses:
        return self.bound(batch, self._no_codes(*batch.times.shape))

    def stages(self, train: TrainConfig) -> Iterable[Stage]:
        recipe = self.recipe
        rate = recipe.learning_rate(train.learning_rate)
        return [
            self.plain_stage(train, recipe.window, rate, name="train", optimizer=recipe.optimizer)
        ]

    def bound(self, batch: Batch, codes: Tensor) -> Losses:
        """Return the losses for each step, given the code (B, T, D) that led into each step."""
        recipe = self.recipe
        past, future = batch.steps(0, recipe.context), batch.steps(recipe.context, recipe.window)
        encoded = self.encoder(past.values)
        traces = self.memory(encoded)
        if recipe.published:
            picked = _random_pair(past)
            past = evolve(past, values=past.values[picked], mask=past.mask[picked])
            encoded, traces, codes = encoded[picked], traces[picked], codes[picked]
        beliefs = self.summary(traces)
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
        scored = states
        if recipe.published:
            scored = states.map(lambda tensor: tensor[:, 1:])
            past, encoded = past.steps(1, 2), encoded[:, 1:]
        terms = {
            "reconstruction": self._nll(scored.value, past),
            "smoothing": masked_mean(smoothing, paired),
            "transition": masked_mean(transition, paired),
        }
        if recipe.siamese_weight:
            alone = self.hierarchy.believe(self.summary(encoded), 0, given=scored.value)
            divergence = scored.distribution.kl(alone.distribution).sum(GRID)
            terms["siamese"] = masked_mean(divergence, past.present)
        if future.values.shape[1]:
            ahead = codes[:, recipe.context : recipe.window]
            imagined = self._imagine(states.value[:, -1], ahead, recipe.rollout_temperature)
            terms["rollout"] = self._nll(imagined, future)
        weights = dict.fromkeys(("smoothing", "transition"), recipe.dynamics_weight)
        return Losses(terms=terms, weights={**weights, "siamese": recipe.siamese_weight})

    def roll_out(
        self, context: Batch, steps: int, *, policy: Tensor | None, temperature: float
    ) -> Tensor:
        return self.continue_with(context, self._no_codes(len(context.values), steps), temperature)

    def continue_with(self, context: Batch, codes: Tensor, temperature: float) -> Tensor:
        """Return the expected steps after a context, one for each of the codes (B, S, D)."""
        traces = self.memory(self.encoder(context.values[:, -self.recipe.context :]))
        state = self.hierarchy.believe(self.summary(traces[:, -1]), temperature).value
        parts = map(
            self._expected, self._imagine(state, codes, temperature).split(_DECODED_AT_ONCE, 1)
        )
        if context.values.ndim == 3 or self.recipe.published:
            return torch.cat(list(parts), 1)
        last = self._expected(state[:, None]), context.values[:, -1:]
        return torch.cat([keep_still_parts(part, *last) for part in parts], 1)

    def _expected(self, states: Tensor) -> Tensor:
        return self.likelihood.mean(self.decoder(states))

    def _no_codes(self, size: int, length: int) -> Tensor:
        return self.jump_codes.new_zeros(size, length, self.jump_codes.shape[1])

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


def _random_pair(batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the index that picks two neighbouring steps (B, 2) from each window."""
    size, device = len(batch.lengths), batch.lengths.device
    first = torch.randint(2**62, (size,), device=device) % (batch.lengths - 1).clamp(min=1)
    return torch.arange(size, device=device)[:, None], torch.stack([first, first + 1], 1)
