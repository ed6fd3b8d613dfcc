"""TD-VAE (Gregor et al., 2019), as Section 2 of the PDVAE paper has it: its bound and roll-outs."""

from collections.abc import Callable, Iterable

import torch
from attrs import Factory, evolve, frozen
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from seqdis.core import Batch, Fit, Losses, Model, Simulator, Stage, TrainConfig
from seqdis.core.blocks import Likelihood
from seqdis.core.inference.simulator import Advance
from seqdis.core.model import OptimizerName
from seqdis.core.reducer import masked_mean
from seqdis.core.schedules import Piecewise, Schedule
from seqdis.seqvae.papers.tdvae.networks import GRID, Hierarchy

CONDITION_SIZE = 16
# Steps of a roll-out. More would fall out of the cache.
_DECODED_PER_CHUNK = 16
# A change of brightness this large, in the 3×3 pixels around one, counts as movement.
_MOVEMENT = 0.1


@frozen(kw_only=True, eq=False)
class Networks:
    """The parts of a TD-VAE.

    Attributes:
        encoder: Steps (B, T, ...) -> features (B, T, F, h, w).
        memory: Features -> hidden states of the same shape, each from the steps up to its own.
        summary: Those, or the features of single steps, -> beliefs.
        decoder: States (B, T, Z, h, w) -> the likelihood's input (B, T, ...).
        condition_size: Numbers in a policy's code.
    """

    encoder: nn.Module
    memory: nn.Module
    summary: nn.Module = Factory(nn.Identity)
    hierarchy: Hierarchy
    decoder: nn.Module
    likelihood: Likelihood
    condition_size: int = CONDITION_SIZE


@frozen(kw_only=True)
class Recipe:
    """A training window is `context` steps for the bound, then `rollout` steps to predict.

    Attributes:
        published: As in the PDVAE paper: a clip trains on so many random `pairs` of neighbours,
            and generated frames are left as they are decoded.
        decays: Whether the learning rate warms up and then falls.
    """

    context: int
    rollout: int
    rollout_temperature: float
    max_jump: int
    dynamics_weight: float
    siamese_weight: float = 0.0
    published: bool = False
    pairs: int = 1
    decays: bool = True
    optimizer: OptimizerName = "adam"

    @property
    def window(self) -> int:
        return self.context + self.rollout

    def learning_rate(self, peak: float) -> Schedule:
        if not self.decays:
            return Piecewise((0, peak))
        return Piecewise((0, 0), (0.02, peak), (0.4, peak), (1, peak / 50))


class TDVAE(Simulator, Model):
    """Minimises the negative of Equation 2, for each pair of steps t1 < t2 in the context:

        −log p_D(x_t2 | z_t2) + KL(q_S ‖ p_B at t1) + log p_B(z_t2) − log p_T(z_t2 | z_t1)

    and the negative log likelihood of an open-loop roll-out over the rest of the window.

    Attributes:
        postprocess: Changes generated frames, given the last frame as decoded and as observed.
    """

    jump_codes: Tensor
    postprocess: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None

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

    def bound(self, batch: Batch, codes: Tensor) -> Losses:
        """Return the losses for each step, given the code (B, T, D) that led into each step."""
        recipe = self.recipe
        past, future = batch.steps(0, recipe.context), batch.steps(recipe.context, recipe.window)
        encoded = self.encoder(past.values)
        hidden = self.memory(encoded)
        if recipe.published:
            picked = _random_pairs(past, recipe.pairs)
            past = evolve(past, values=past.values[picked], mask=past.mask[picked])
            encoded, hidden, codes = encoded[picked], hidden[picked], codes[picked]
        beliefs = self.summary(hidden)
        states = self.hierarchy.believe(beliefs, 1)
        present = past.present
        earlier_beliefs, earlier_present, jumps = self._earlier_steps(beliefs, present)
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
            predicted = self._open_loop(states.value[:, -1], ahead, recipe.rollout_temperature)
            terms["rollout"] = self._nll(predicted, future)
        weights = dict.fromkeys(("smoothing", "transition"), recipe.dynamics_weight)
        return Losses(terms=terms, weights={**weights, "siamese": recipe.siamese_weight})

    def loss(self, batch: Batch) -> Losses:
        return self.bound(batch, self._no_codes(*batch.times.shape))

    def stages(self, train: TrainConfig) -> Iterable[Stage | Fit]:
        recipe = self.recipe
        rate = recipe.learning_rate(train.learning_rate)
        return [
            self.plain_stage(train, recipe.window, rate, name="train", optimizer=recipe.optimizer)
        ]

    def start(self, context: Batch, *, temperature: float, style: Tensor | None = None) -> Advance:
        hidden = self.memory(self.encoder(context.values[:, -self.recipe.context :]))
        state = self.hierarchy.believe(self.summary(hidden[:, -1]), temperature).value
        decoded_last, real_last = self._expected(state[:, None]), context.values[:, -1:]

        def decode(states: Tensor) -> Tensor:
            steps = self._expected(states)
            if steps.ndim == 3 or self.recipe.published:
                return steps
            still = static_mask(steps, decoded_last)
            steps = self.postprocess(steps, decoded_last, real_last) if self.postprocess else steps
            return steps.lerp(real_last, still)

        def advance(steps: int, policy: Tensor | None, inputs: Tensor | None) -> Tensor:
            nonlocal state
            states = self._open_loop(state, self._codes_of(context, steps, policy), temperature)
            state = states[:, -1]
            return torch.cat([decode(part) for part in states.split(_DECODED_PER_CHUNK, 1)], 1)

        return advance

    def _codes_of(self, context: Batch, steps: int, policy: Tensor | None) -> Tensor:
        return self._no_codes(len(context.values), steps)

    def _expected(self, states: Tensor) -> Tensor:
        return self.likelihood.mean(self.decoder(states))

    def _no_codes(self, size: int, length: int) -> Tensor:
        return self.jump_codes.new_zeros(size, length, self.jump_codes.shape[1])

    def _open_loop(self, state: Tensor, codes: Tensor, temperature: float) -> Tensor:
        states = []
        for condition in (codes + self.jump_codes[0]).unbind(1):
            state = self.hierarchy.predict(state, condition, temperature).value
            states.append(state.movedim(1, -1))
        return torch.stack(states, 1).movedim(-1, 2)

    def _earlier_steps(self, beliefs: Tensor, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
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


def _random_pairs(batch: Batch, count: int) -> tuple[Tensor, Tensor]:
    """Return the index that picks so many neighbouring steps from each window, (count · B, 2)."""
    rows = torch.arange(len(batch.lengths), device=batch.lengths.device).repeat(count)
    first = torch.randint_like(rows, 2**62) % (batch.lengths[rows] - 1).clamp(min=1)
    return rows[:, None], torch.stack([first, first + 1], 1)


def static_mask(generated: Tensor, decoded_last: Tensor) -> Tensor:
    """Return (B, T, 1, H, W): 1 where the model predicts no change, and the real frame is kept.

    The state is too small for a scene's texture, so only what moves is generated.

    Args:
        generated: (B, T, C, H, W).
        decoded_last: (B, 1, C, H, W), the last real frame as the model decodes it.
    """
    change = (generated - decoded_last).square().mean(2)
    nearby = avg_pool2d(change, 3, stride=1, padding=1, count_include_pad=False)[:, :, None]
    return torch.exp(-nearby / _MOVEMENT**2)
