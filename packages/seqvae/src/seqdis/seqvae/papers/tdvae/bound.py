"""The variational bound of TD-VAE (Gregor et al., 2019), with the terms that PDVAE adds."""

import torch
from attrs import evolve
from torch import Tensor, nn

from seqdis.core import Batch, Losses, Model
from seqdis.core.reducer import masked_mean
from seqdis.seqvae.papers.tdvae.hierarchy import GRID
from seqdis.seqvae.papers.tdvae.recipe import Networks, Recipe


class Bound(Model):
    """Minimises, for each pair of time steps t1 < t2 in the context:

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

    def bound(self, batch: Batch, codes: Tensor) -> Losses:
        """Return the losses for each step, given the code (B, T, D) that led into each step."""
        recipe = self.recipe
        past, future = batch.steps(0, recipe.context), batch.steps(recipe.context, recipe.window)
        encoded = self.encoder(past.values)
        traces = self.memory(encoded)
        if recipe.published:
            picked = _random_pairs(past, recipe.pairs)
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


def _random_pairs(batch: Batch, count: int) -> tuple[Tensor, Tensor]:
    """Return the index that picks so many neighbouring steps from each window, (count · B, 2)."""
    rows = torch.arange(len(batch.lengths), device=batch.lengths.device).repeat(count)
    first = torch.randint_like(rows, 2**62) % (batch.lengths[rows] - 1).clamp(min=1)
    return rows[:, None], torch.stack([first, first + 1], 1)
