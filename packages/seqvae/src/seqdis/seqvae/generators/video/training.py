"""Training on the generator's own roll-outs, against exposure bias.

Their latents come from the posterior and their objects from the real tracks, so they stay aligned
with their clips and are scored pixel by pixel.
"""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, softplus

from seqdis.core import Losses
from seqdis.seqvae.generators.video.pool import Pool, history
from seqdis.seqvae.generators.video.predictor import Predictor

_KL_WEIGHT, _BACKGROUND_WEIGHT = 0.015, 0.1
# A pixel that changes counts this many times as much as one that does not.
_CHANGE_WEIGHT = 4.0
# The cost of a template's opacity, as an error in units of the contrast.
_OPACITY_COST = 0.05
_TEMPLATE_ROWS = 4
# A row returns to its clip if its squared error exceeds that of a frozen frame.
_ASTRAY = 1.0
# The share of new rows that begin with the errors of the rows that they replace.
_INHERITS = 0.5


@torch.no_grad()
def refresh(pool: Pool, fresh: Pool) -> None:
    """Replace rows that have ended, or random ones. Errors are passed on, and so can grow old."""
    rows = _most_due(pool, min(len(fresh.times), len(pool.times)))
    old, fresh = pool.select(rows), fresh.select(slice(len(rows)))
    inherits = torch.rand_like(old.frames[:, :1, :1, :1, :1]) < _INHERITS
    fresh.frames.add_(inherits * (old.frames - history(old.clips, old.times))).clamp_(0, 1)
    pool.put(rows, fresh)
    _corrupt(pool)


def _most_due(pool: Pool, count: int, ahead: int = 0) -> Tensor:
    """Return rows that will have ended in so many steps, and random ones if those are too few."""
    ended = (pool.times + ahead >= pool.lengths).float()
    return (ended + torch.rand_like(ended)).topk(count).indices


def _corrupt(pool: Pool) -> None:
    """Fade patches of one row into its background, or else drop its motion.

    The generator learns to restore the first, and to take the second from the policy. That is the
    row's last frame: were it to go on, what cannot be restored would swamp the loss.
    """
    device, row = pool.frames.device, _most_due(pool, 1, ahead=1)
    state, forgets = pool.select(row).state, torch.rand(1, device=device) < 0.5
    field = 0.5 * torch.randn(1, 1, 12, 12, device=device) + 0.6 * torch.rand((), device=device)
    share = interpolate(field, state.frames.shape[-2:], mode="bilinear").clamp(0, 0.9) * ~forgets
    frames = state.forgetting(forgets).frames.lerp(pool.true_backgrounds[row, None], share)
    pool.frames.index_copy_(0, row, frames)
    pool.lengths.index_copy_(0, row, pool.lengths.minimum(pool.times + 1)[row])


def step(predictor: Predictor, pool: Pool, codes: Tensor, progress: Tensor, fast: bool) -> Losses:
    """Advance every row by one frame, in place, and return the losses of that frame.

    Args:
        codes: (N, T, D) of each frame of the clips.
        fast: Use bfloat16 where the device gains by it.
    """
    real = history(pool.clips, pool.times + 1)
    before, target = real[:, -2], real[:, -1]
    state, truth = pool.state.clone(), pool.true_backgrounds
    contrast, change = predictor.contrast, predictor.change
    now = torch.arange(len(codes), device=codes.device), pool.times.clamp(max=codes.shape[1] - 1)
    places = history(pool.tracks, pool.times + 1, 2)
    prediction, divergence = predictor(state, codes[now], places, 1.0, target, fast=fast)
    frame, after = predictor.advance(state, prediction)

    error = frame - target
    changed = (target - before).abs().amax(1, keepdim=True) * (2 / contrast)
    weight = (1 + (_CHANGE_WEIGHT - 1) * changed.clamp(max=1)) / _CHANGE_WEIGHT
    # In these units a frozen frame has an absolute and a squared error of about 1.
    squared = error.square().mean((1, 2, 3)) / (change * contrast)
    absolute = sum(each.abs().mean((1, 2, 3)) for each in (error * weight, avg_pool2d(error, 4)))
    # A pixel should join the background where that brings it nearer to the true one.
    gain = ((state.background - truth).abs() - (frame.detach() - truth).abs()).mean(1, True)
    settling = softplus(-prediction.settles * gain.sign()) * (2 * gain.abs() - gain)
    running = (pool.times < pool.lengths).float()

    with torch.no_grad():
        pool.frames.copy_(after.frames)
        pool.backgrounds.copy_(after.background)
        pool.frames.lerp_(real, (squared > _ASTRAY).float()[:, None, None, None, None])
        pool.times.add_(1)

    def mean(values: Tensor) -> Tensor:
        return (values * running).sum() / running.sum().clamp(min=1)

    return Losses(
        terms={
            "reconstruction": mean(absolute / change + squared),
            "kl": mean(divergence),
            "background": mean(settling.mean((1, 2, 3)) / change),
            "templates": _template_loss(predictor, places[:, 1], target, truth),
            "tracks": predictor.dynamics.loss(pool.tracks, codes.detach()),
        },
        weights={
            # At its full weight from the start, the latent would collapse.
            "kl": _KL_WEIGHT * (0.05 + 2 * progress).clamp(max=1),
            "background": _BACKGROUND_WEIGHT,
            "tracks": 0.1,
        },
    )


def _template_loss(predictor: Predictor, places: Tensor, frames: Tensor, behind: Tensor) -> Tensor:
    """Return what the sprites add to the absolute error of the backgrounds `behind` the frames."""
    places, frames, behind = (each[:_TEMPLATE_ROWS] for each in (places, frames, behind))
    colour, opacity = predictor.templates(places)
    added = (behind.lerp(colour, opacity) - frames).abs() - (behind - frames).abs()
    return (added + _OPACITY_COST * predictor.contrast * opacity).mean() / predictor.change
