"""Chunking and padding sequences, for networks that take clips of one length."""

from collections.abc import Callable

import torch
from torch import Tensor

from seqdis.core import Batch

_VALUES_PER_CHUNK = 2**21


def opening_clips(batch: Batch, frames: int) -> Tensor:
    """Return the first `frames` steps of each window. A shorter one holds its last step."""
    return _clips_at(batch, torch.zeros_like(batch.lengths)[:, None], frames)[:, 0]


def by_clip(batch: Batch, frames: int, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply a function from clips (N, frames, ...) to a result for each of their steps.

    Clips follow one another, but the last reaches back so as to be whole. Returns (B, T, ...).
    """
    size, length = batch.times.shape
    steps = torch.arange(length, device=batch.times.device)
    firsts = steps[::frames].minimum((batch.lengths[:, None] - frames).clamp(min=0))
    at_once = max(1, _VALUES_PER_CHUNK // (size * frames * batch.values[0, 0].numel()))
    parts = [
        function(_clips_at(batch, some, frames).flatten(0, 1)).unflatten(0, some.shape)
        for some in firsts.split(at_once, 1)
    ]
    clip = steps // frames
    within = (steps - firsts[:, clip]).clamp(max=frames - 1)
    return torch.cat(parts, 1)[torch.arange(size, device=steps.device)[:, None], clip, within]


def costs_by_clip(batch: Batch, frames: int, logits: Callable[[Tensor], Tensor]) -> Tensor:
    """Return (B, T, K): each clip's −log softmax of `logits`, shared out evenly over its steps."""
    costs = by_clip(
        batch, frames, lambda clips: -logits(clips).log_softmax(-1)[:, None].expand(-1, frames, -1)
    )
    return costs * batch.present[..., None] / batch.lengths.clamp(1, frames)[:, None, None]


def _clips_at(batch: Batch, firsts: Tensor, frames: int) -> Tensor:
    steps = firsts[..., None] + torch.arange(frames, device=firsts.device)
    rows = torch.arange(len(firsts), device=firsts.device)[:, None, None]
    return batch.values[rows, steps.minimum(batch.lengths[:, None, None] - 1)]
