"""How the video generator learns from a pool of its own roll-outs.

Most rows are guided: their latent comes from the posterior, so they stay aligned with their clips
and are scored pixel by pixel. The others run free on the prior, for a hundred frames on average.
They part from their clips, so they are scored by whether they still show the same things.
"""

import math

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, softplus

from seqdis.core import Losses
from seqdis.seqvae.generators.video.histogram import histogram_errors
from seqdis.seqvae.generators.video.pool import Pool, history
from seqdis.seqvae.generators.video.predictor import Predictor

_KL_WEIGHT, _HISTOGRAM_WEIGHT, _BACKGROUND_WEIGHT = 0.015, 6.0, 0.1
# A pixel that changes counts this many times as much as one that does not.
_CHANGE_WEIGHT = 4.0
_FREE_SHARE, _FREE_FRAMES = 0.25, 100
# A free row has lost an object if a bin of its histogram keeps this relative error.
_LOST = 0.6
# A guided row returns to its clip if its squared error exceeds that of a frozen frame.
_ASTRAY = 1.0


@frozen(kw_only=True)
class Rows:
    """The layout of the pool: guided rows, free rows, and one that takes unwanted writes.

    Attributes:
        fresh: How many clips come in at each step.
    """

    guided: int
    free: int
    fresh: int

    @classmethod
    def of(cls, count: int, length: int) -> "Rows":
        """Share `count` rows, for clips of `length` frames."""
        free = math.ceil(_FREE_SHARE * count)
        guided = max(1, count - free)
        return cls(guided=guided, free=free, fresh=math.ceil(guided / max(1, 0.75 * (length - 1))))

    def filled(self, fresh: Pool) -> Pool:
        rows = torch.arange(self.guided + self.free + 1, device=fresh.times.device)
        return fresh.select(rows % len(fresh.times))


@torch.no_grad()
def refresh(pool: Pool, fresh: Pool, rows: Rows) -> None:
    """Replace the guided rows that have ended, or random ones, and a free row if one is due."""
    guided, free = pool.select(slice(rows.guided)), pool.select(slice(rows.guided, -1))
    count = min(len(fresh.times), rows.guided)
    pool.put(_most_due(guided, count), fresh.select(slice(count)))
    due = (free.errors > _LOST) | (torch.rand_like(free.errors) < 1 / _FREE_FRAMES)
    # The last entry is the spare row's, and is chosen if no other is due.
    row = torch.cat([due, due.new_ones(1)]).int().argmax()
    pool.put(rows.guided + row[None], fresh.select(slice(1)))
    free.times.masked_fill_(free.times >= free.lengths, 1)
    _corrupt(guided)


def _most_due(pool: Pool, count: int, ahead: int = 0) -> Tensor:
    """Return rows that will have ended in so many steps, and random ones if those are too few."""
    return ((pool.times + ahead >= pool.lengths) + torch.rand_like(pool.errors)).topk(count).indices


def _corrupt(guided: Pool) -> None:
    """Fade patches of one row into its background, or else drop its motion.

    The generator learns to restore the first, and to take the second from the policy. That is the
    row's last frame: were it to go on, what cannot be restored would swamp the loss.
    """
    device, row = guided.frames.device, _most_due(guided, 1, ahead=1)
    state, forgets = guided.select(row).state, torch.rand(1, device=device) < 0.5
    field = 0.5 * torch.randn(1, 1, 12, 12, device=device) + 0.6 * torch.rand((), device=device)
    share = interpolate(field, state.frames.shape[-2:], mode="bilinear").clamp(0, 0.9) * ~forgets
    frames = state.forgetting(forgets).frames.lerp(guided.true_backgrounds[row, None], share)
    guided.frames.index_copy_(0, row, frames)
    guided.lengths.index_copy_(0, row, guided.lengths.minimum(guided.times + 1)[row])


def step(
    predictor: Predictor, pool: Pool, code: Tensor, guided: int, progress: Tensor, *, fast: bool
) -> Losses:
    """Advance every row by one frame, in place, and return the losses of that frame.

    Args:
        code: (N, D) of the frame that each row predicts.
        guided: How many of the rows, from the first, are guided.
        fast: Use bfloat16 where the device gains by it.
    """
    real = history(pool.clips, pool.times + 1)
    before, target = real[:, -2], real[:, -1]
    state, truth = pool.state.clone(), pool.true_backgrounds
    contrast, change = predictor.contrast, predictor.change
    prediction, divergence = predictor(state, code, 1.0, target[:guided], fast=fast)
    frame, after = predictor.advance(state, prediction)

    error = (frame - target)[:guided]
    changed = (target - before)[:guided].abs().amax(1, keepdim=True) * (2 / contrast)
    weight = (1 + (_CHANGE_WEIGHT - 1) * changed.clamp(max=1)) / _CHANGE_WEIGHT
    # In these units a frozen frame has an absolute and a squared error of about 1.
    squared = error.square().mean((1, 2, 3)) / (change * contrast)
    absolute = sum(each.abs().mean((1, 2, 3)) for each in (error * weight, avg_pool2d(error, 4)))
    # A pixel should join the background where that brings it nearer to the true one.
    gain = ((state.background - truth).abs() - (frame.detach() - truth).abs()).mean(1, True)
    settling = softplus(-prediction.settles * gain.sign()) * (2 * gain.abs() - gain) / change
    bins = histogram_errors(*(each[guided:] / contrast for each in (frame, target, truth)))
    running = (pool.times < pool.lengths).float()

    with torch.no_grad():
        pool.frames.copy_(after.frames)
        pool.backgrounds.copy_(after.background)
        astray = (squared > _ASTRAY).float()[:, None, None, None, None]
        pool.frames[:guided].lerp_(real[:guided], astray)
        pool.errors[guided:].lerp_(bins.abs().amax(1), 0.25)
        pool.times.add_(1)

    def mean(values: Tensor, weights: Tensor) -> Tensor:
        return (values * weights).sum() / weights.sum().clamp(min=1)

    return Losses(
        terms={
            "reconstruction": mean(absolute / change + squared, running[:guided]),
            "kl": mean(divergence, running[:guided]),
            "histogram": mean(bins.square().mean(1), running[guided:]),
            "background": mean(settling.mean((1, 2, 3)), running),
        },
        weights={
            # At its full weight from the start, the latent would collapse.
            "kl": _KL_WEIGHT * (0.05 + 2 * progress).clamp(max=1),
            "histogram": _HISTOGRAM_WEIGHT,
            "background": _BACKGROUND_WEIGHT,
        },
    )
