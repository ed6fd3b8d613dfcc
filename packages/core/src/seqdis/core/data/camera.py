"""Detecting camera motion: whether a global affine warp explains the frame differences."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, cosine_similarity

from seqdis.core.blocks.alignment import FINEST, Alignment
from seqdis.core.blocks.warps import blurred, chained, shrunk
from seqdis.core.data.on_disk import read_rows
from seqdis.core.data.part import Part

_CLIPS, _FRAMES = 128, 4
_SMALLEST_SIDE = 16
# A warp explains a vertical strip of the frame if it leaves less than this share of its change.
_STRIPS, _MAX_RESIDUAL = 8, 0.8
# It should explain so many more strips than it spoils, in this share of the clips.
_WIDE, _OFTEN = 6, 0.3
# Parallax leaves fewer. These do if the median pixel of an active clip changes so many times more
# than that of a calm one. Behind a subject, it shows the same noise in both.
_NARROW, _ACTIVITY_RATIO = 4, 1.5
# A change below this is rounding.
_ROUNDING = 0.05 / 255
# The mean cosine between one motion and the next. A camera that only shakes has less.
_STEADY = 0.15


def picture_moves(part: Part) -> bool:
    """Whether a warp of the whole picture explains the change between frames."""
    shape = part.sequences.step_shape
    if len(shape) < 3 or min(shape[1:]) < _SMALLEST_SIDE or part.lengths.max() < _FRAMES:
        return False
    clips = _sampled(part)
    alignment = Alignment(clips.shape[2:])
    alignment.fit(clips)
    warps = alignment(clips)
    # Slow motion stands out from noise only after a few steps, and fast motion only in one.
    (change, left), later = (
        alignment.errors(clips[:, [0, lag]], chained(warps)[:, lag - 1]) for lag in (1, _FRAMES - 1)
    )
    motion = (warps - torch.eye(3)).flatten(2)
    steady = cosine_similarity(motion[:, 1:], motion[:, :-1], dim=2).mean() > _STEADY
    strips = _strips_explained(change, left).maximum(_strips_explained(*later))
    wide, narrow = ((strips >= least).float().mean() > _OFTEN for least in (_WIDE, _NARROW))
    calm = _median_change(clips[:, 1] - clips[:, 0], alignment.scene).quantile(0.1)
    active = _median_change(clips[:, -1] - clips[:, 0], alignment.scene).quantile(0.8)
    return bool(
        steady and active > _ROUNDING and (wide or (narrow and active > _ACTIVITY_RATIO * calm))
    )


def _sampled(part: Part) -> Tensor:
    """Return short grey clips (B, T, 1, h, w) from all over the stretches."""
    room = (part.lengths - _FRAMES + 1).clip(min=0)
    drawn = np.random.default_rng(0).choice(room.sum(), min(_CLIPS, room.sum()), replace=False)
    stretch = np.searchsorted(room.cumsum(), drawn, side="right")
    clips = []
    for first in part.starts[stretch] + drawn - (room.cumsum() - room)[stretch]:
        values = read_rows(part.sequences.values, first + np.arange(_FRAMES))
        grey = values.reshape(*values.shape[:3], -1).mean(3, dtype=np.float32)
        clips.append(shrunk(torch.from_numpy(grey)[:, None], FINEST))
    return torch.stack(clips) / (255 if values.dtype == np.uint8 else 1)


def _strips_explained(change: Tensor, left: Tensor) -> Tensor:
    change, left = (adaptive_avg_pool2d(each, (1, _STRIPS)) for each in (change, left))
    better = left + _ROUNDING**2 < _MAX_RESIDUAL * change
    worse = change + _ROUNDING**2 < _MAX_RESIDUAL * left
    return better.sum((1, 2)) - worse.sum((1, 2))


def _median_change(change: Tensor, scene: Tensor) -> Tensor:
    return blurred(change).abs()[:, scene[0] > 0].median(1).values
