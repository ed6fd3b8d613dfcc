"""Background subtraction, with thresholds that are relative to the data's contrast and noise."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import torch
from attrs import frozen
from torch import Tensor

from seqdis.core.blocks.warps import chained, sample, seen, sources

# A pixel is foreground from so many times the noise, and from this share of the contrast.
_NOISES, _FAINTEST = 3.0, 0.1
# A clip shows the data's usual scene if this share of its pixels does.
_SHARED = 0.8
# The median of fewer frames shows what moves.
_FEWEST = 8
# Behind a moving camera, the background is the median of the frames that are so many steps away.
_NEIGHBOURS = (-8, -4, 0, 4, 8)


class Clip(NamedTuple):
    """Frames (T, C, H, W), and if the camera moves, the warps (T, 3, 3) that led into them."""

    frames: Tensor
    warps: Tensor | None

    def background(self, stride: int = 1) -> Tensor:
        """Return the median of the frames, as seen from every `stride`th one."""
        if self.warps is None:
            return self.frames.median(0, keepdim=True).values
        chain, own = chained(self.warps[None])[0], torch.arange(0, len(self.frames), stride)
        views = []
        for offset in _NEIGHBOURS:
            other = (own + offset).clamp(0, len(chain) - 1)
            warps = torch.linalg.solve_ex(chain[other], chain[own])[0].nan_to_num()
            at = sources(warps, *self.frames.shape[2:])
            views.append(sample(self.frames[other], at).where(seen(at) == 1, self.frames[own]))
        return torch.stack(views).median(0).values


class Pixels(NamedTuple):
    """The N foreground pixels of T frames.

    Attributes:
        frame: (N,) the index of each one's frame.
        place: (N, 2) its row and column.
        colour: (N, C) in units of the contrast.
        weight: (N,) from 0 to 1.
    """

    frames: int
    frame: Tensor
    place: Tensor
    colour: Tensor
    weight: Tensor

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        firsts = torch.tensor([0, *(part.frames for part in parts)]).cumsum(0).tolist()
        frame = torch.cat([part.frame + first for part, first in zip(parts, firsts, strict=False)])
        rest = (torch.cat(each) for each in zip(*(part[2:] for part in parts), strict=True))
        return cls(firsts[-1], frame, *rest)

    def every(self, stride: int) -> Self:
        """Keep one frame in so many."""
        frame, *rest = (part[self.frame % stride == 0] for part in self[1:])
        return type(self)(-(-self.frames // stride), frame // stride, *rest)


@frozen(kw_only=True, eq=False)
class Foreground:
    """What differs from the median frame: that of the data, or of a clip that shows another scene.

    Attributes:
        scene: (C, H, W) the median frame of the data.
        contrast: How far the foreground typically is from the background.
        threshold: The least distance that counts.
    """

    scene: Annotated[Tensor, "scene"]
    contrast: Annotated[float, "contrast"]
    threshold: Annotated[float, "threshold"]

    @classmethod
    def fit(cls, clips: Sequence[Clip], stride: int) -> Self:
        backgrounds = [clip.background(stride) for clip in clips]
        pairs = zip(clips, backgrounds, strict=True)
        distances = torch.cat([_distance(clip.frames[::stride], own) for clip, own in pairs])
        noise = float(distances.median())
        excess = distances[distances > _NOISES * noise]
        contrast = max(float(excess.square().sum() / excess.sum().clamp(min=1e-6)), 1e-3)
        return cls(
            scene=torch.cat(backgrounds).median(0).values,
            contrast=contrast,
            threshold=max(_NOISES * noise, _FAINTEST * contrast),
        )

    def __call__(self, clip: Clip) -> Pixels:
        frames = clip.frames
        distance = _distance(frames, self.scene)
        if len(frames) >= _FEWEST and (distance < self.threshold).float().mean() < _SHARED:
            distance = _distance(frames, clip.background())
        frame, row, column = (distance > self.threshold).nonzero().T
        excess = distance[frame, row, column] / self.threshold - 1
        return Pixels(
            frames=len(frames),
            frame=frame,
            place=torch.stack([row, column], 1).float(),
            colour=frames[frame, :, row, column] / self.contrast,
            weight=(excess / 2).clamp(max=1),
        )


def _distance(frames: Tensor, background: Tensor) -> Tensor:
    return (frames - background).square().sum(1).sqrt()
