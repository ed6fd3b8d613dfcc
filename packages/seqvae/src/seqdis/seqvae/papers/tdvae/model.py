"""TD-VAE: its training with no policy, and its roll-outs."""

from collections.abc import Iterable

import torch
from torch import Tensor

from seqdis.core import Batch, Fit, Losses, Stage, TrainConfig
from seqdis.seqvae.papers.tdvae.bound import Bound
from seqdis.seqvae.papers.tdvae.moved_detail import keep_moved_parts, still_parts

# Steps of a roll-out. More would fall out of the cache.
_DECODED_AT_ONCE = 16


class TDVAE(Bound):
    """Continues a context by drawing state after state from the transition."""

    def loss(self, batch: Batch) -> Losses:
        return self.bound(batch, self._no_codes(*batch.times.shape))

    def stages(self, train: TrainConfig) -> Iterable[Stage | Fit]:
        recipe = self.recipe
        rate = recipe.learning_rate(train.learning_rate)
        return [
            self.plain_stage(train, recipe.window, rate, name="train", optimizer=recipe.optimizer)
        ]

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
        return torch.cat([self._detailed(part, *last) for part in parts], 1)

    def _detailed(self, frames: Tensor, decoded_last: Tensor, real_last: Tensor) -> Tensor:
        stillness = still_parts(frames, decoded_last)
        if self.recipe.keeps_moved:
            frames = keep_moved_parts(frames, decoded_last, real_last, wraps=self.recipe.wraps)
        return frames.lerp(real_last, stillness)

    def _expected(self, states: Tensor) -> Tensor:
        return self.likelihood.mean(self.decoder(states))

    def _no_codes(self, size: int, length: int) -> Tensor:
        return self.jump_codes.new_zeros(size, length, self.jump_codes.shape[1])
