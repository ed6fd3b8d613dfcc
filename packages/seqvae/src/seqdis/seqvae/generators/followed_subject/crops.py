"""Egocentric crops: the subject centred, scaled by its size, and perhaps turned to the right."""

from typing import Self

import numpy as np
import torch
from attrs import frozen
from torch import Tensor

from seqdis.seqvae.generators.followed_subject.pictures import cut_out
from seqdis.seqvae.generators.followed_subject.track import Track

CELLS = 48
# The side of the square, in the subject's sizes. Raised arms fit in it.
SPAN = 1.4


@frozen(kw_only=True, eq=False)
class Crops:
    """T steps. Lengths are in the subject's sizes, and x runs the way that it is turned.

    Attributes:
        colours: (T, C, CELLS, CELLS).
        alpha: (T, 1, CELLS, CELLS) its mask.
        stride: (T, 2) its displacement since the frame before, NaN if that is not known.
        turning: (T,) the change of its angle since then, in radians.
        rise: (T,) the height of its centre above the ground.
        whole: (T,) whether all of it is in view.
    """

    colours: Tensor
    alpha: Tensor
    stride: Tensor
    turning: Tensor
    rise: Tensor
    whole: Tensor

    @classmethod
    def of(cls, frames: Tensor, track: Track) -> Self:
        """Cut frames (T, C, H, W) that are shrunk to the track's pixels."""
        alpha = frames.new_tensor(track.blobs.alpha)[:, None]
        turn = np.c_[track.heading, np.ones(len(frames))]
        centre, side, angle = map(
            frames.new_tensor, (track.centre, SPAN * track.size * turn, track.angle)
        )
        cut = cut_out(torch.cat([frames, alpha], 1), centre, side, CELLS, angle)
        return cls(
            colours=cut[:, :-1],
            alpha=cut[:, -1:],
            stride=frames.new_tensor(track.own_stride),
            # It does not turn about where its front was mistaken for its back.
            turning=frames.new_tensor(np.arctan(np.tan(np.diff(track.angle, prepend=np.nan)))),
            rise=frames.new_tensor((track.ground - track.centre[:, 1]) / track.size),
            whole=torch.as_tensor(track.whole, device=frames.device),
        )
