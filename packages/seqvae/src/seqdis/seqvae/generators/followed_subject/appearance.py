"""The subject's reference picture and the inpainted background, both from a context."""

from typing import Self

import numpy as np
from attrs import frozen
from torch import Tensor
from torch.nn.functional import interpolate, max_pool2d

from seqdis.seqvae.generators.followed_subject.crops import CELLS, SPAN
from seqdis.seqvae.generators.followed_subject.pictures import cut_out, filled, patched
from seqdis.seqvae.generators.followed_subject.track import Track

# In heights. So far round the mask, the scene may hold the subject's rim or its shadow.
_MARGIN = 0.08
# A pixel there has this weight, if it is so much nearer to the scene than to the subject.
_DOUBTFUL, _NEARER = 0.01, 0.4


@frozen(kw_only=True, eq=False)
class Appearance:
    """A subject as it was last seen. Lengths are in the track's pixels.

    Attributes:
        colours: (1, C, n, n) its best picture, with its colours spread beyond its mask.
        alpha: (1, 1, CELLS, CELLS) that mask.
        place: (2,) its centre.
    """

    colours: Tensor
    alpha: Tensor
    place: Tensor
    size: float
    ground: float
    heading: float
    angle: float = 0.0

    @classmethod
    def of(cls, frames: Tensor, track: Track, shrink: int) -> Self:
        """The subject must be in one of the frames (T, C, H, W)."""
        last = np.flatnonzero(track.there)[-1]
        best = np.flatnonzero(track.whole)[-1] if track.whole.any() else track.blobs.area.argmax()
        centre = frames.new_tensor(track.centre[best, None])
        side = frames.new_tensor([[track.heading[best], 1]]) * SPAN * track.size
        angle = frames.new_tensor(track.angle[best, None])
        cells = max(CELLS, 2 * round(SPAN * track.size * shrink / 2))
        alpha = frames.new_tensor(track.blobs.alpha[best, None, None])
        # On whole pixels and at their own size, the colours are cut without blur.
        pixels = side.sign() * cells if cells > CELLS else side * shrink
        colours = cut_out(frames[best, None], (centre * shrink).round(), pixels, cells, angle)
        return cls(
            colours=spread(colours, cut_out(alpha, centre, side, cells, angle)),
            alpha=cut_out(alpha, centre, side, CELLS, angle),
            place=frames.new_tensor(track.centre[last]),
            size=track.size,
            ground=track.ground,
            heading=float(track.heading[last]),
            angle=float(track.angle[last]),
        )


def spread(colours: Tensor, alpha: Tensor) -> Tensor:
    """Replace the scene round a subject by the subject's nearest colours."""
    return filled(colours, (4 * alpha - 3).clamp(0, 1))


def scene_of(frames: Tensor, track: Track, shrink: int) -> Tensor:
    """Return (1, C, H, W): each pixel's mean where it is clear, and a guess where it never is."""
    reach = max(1, round(_MARGIN * track.size))
    alpha = frames.new_tensor(track.blobs.alpha * track.there[:, None, None])[:, None]
    near = max_pool2d((alpha > 0.2).float(), 2 * reach + 1, 1, reach)
    alpha, near = (
        interpolate(one, scale_factor=shrink)[..., : frames.shape[2], : frames.shape[3]]
        for one in (alpha, near)
    )
    guess = _mean(frames, 1 - near)
    # Of a subject that stands, the mask may miss a part, so its margin is never trusted.
    if np.abs(np.nansum(track.stride, 0)).max() <= _MARGIN * track.size:
        return guess
    from_scene, from_subject = (
        (frames - one).norm(dim=1, keepdim=True) for one in (guess, spread(frames, alpha))
    )
    like_scene = (alpha < 0.05) & (from_scene < _NEARER * from_subject)
    return _mean(frames, 1 - near + _DOUBTFUL * like_scene)


def _mean(frames: Tensor, weights: Tensor) -> Tensor:
    total = weights.sum(0, keepdim=True)
    return patched((frames * weights).sum(0, keepdim=True) / total.clamp(min=1e-6), total.sign())
