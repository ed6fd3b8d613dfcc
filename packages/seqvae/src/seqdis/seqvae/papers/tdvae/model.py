"""TD-VAE: its training with no policy, and its roll-outs."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from seqdis.core import Batch, Fit, Losses, Simulator, Stage, TrainConfig
from seqdis.core.inference.simulator import Advance
from seqdis.seqvae.papers.tdvae.bound import Bound

# Steps of a roll-out. More would fall out of the cache.
_DECODED_AT_ONCE = 16
# A change of brightness this large, in the 3×3 pixels around one, counts as movement.
_MOVEMENT = 0.1


class TDVAE(Simulator, Bound):
    """Continues a context by drawing state after state from the transition.

    Attributes:
        retouch: Changes generated frames, given the last frame as decoded and as it really is.
    """

    retouch: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None

    def loss(self, batch: Batch) -> Losses:
        return self.bound(batch, self._no_codes(*batch.times.shape))

    def stages(self, train: TrainConfig) -> Iterable[Stage | Fit]:
        recipe = self.recipe
        rate = recipe.learning_rate(train.learning_rate)
        return [
            self.plain_stage(train, recipe.window, rate, name="train", optimizer=recipe.optimizer)
        ]

    def start(self, context: Batch, *, temperature: float, style: Tensor | None = None) -> Advance:
        traces = self.memory(self.encoder(context.values[:, -self.recipe.context :]))
        state = self.hierarchy.believe(self.summary(traces[:, -1]), temperature).value
        decoded_last, real_last = self._expected(state[:, None]), context.values[:, -1:]

        def drawn(states: Tensor) -> Tensor:
            steps = self._expected(states)
            if steps.ndim == 3 or self.recipe.published:
                return steps
            still = still_parts(steps, decoded_last)
            steps = self.retouch(steps, decoded_last, real_last) if self.retouch else steps
            return steps.lerp(real_last, still)

        def advance(steps: int, policy: Tensor | None, inputs: Tensor | None) -> Tensor:
            nonlocal state
            states = self._imagine(state, self._codes_of(context, steps, policy), temperature)
            state = states[:, -1]
            return torch.cat([drawn(part) for part in states.split(_DECODED_AT_ONCE, 1)], 1)

        return advance

    def _codes_of(self, context: Batch, steps: int, policy: Tensor | None) -> Tensor:
        return self._no_codes(len(context.values), steps)

    def _expected(self, states: Tensor) -> Tensor:
        return self.likelihood.mean(self.decoder(states))

    def _no_codes(self, size: int, length: int) -> Tensor:
        return self.jump_codes.new_zeros(size, length, self.jump_codes.shape[1])


def still_parts(generated: Tensor, decoded_last: Tensor) -> Tensor:
    """Return (B, T, 1, H, W): 1 where the model predicts no change, and the real frame is kept.

    The state is too small for a scene's texture, and need not hold it: only what moves is drawn.

    Args:
        generated: (B, T, C, H, W).
        decoded_last: (B, 1, C, H, W), the last real frame as the model would draw it.
    """
    change = (generated - decoded_last).square().mean(2)
    nearby = avg_pool2d(change, 3, stride=1, padding=1, count_include_pad=False)[:, :, None]
    return torch.exp(-nearby / _MOVEMENT**2)
