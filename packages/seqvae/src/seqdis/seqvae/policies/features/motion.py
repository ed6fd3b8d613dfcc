"""The features of video: how the picture moves, and how each object in it does."""

import math
from collections.abc import Iterator
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription, Fit, InputError, Survey
from seqdis.core.blocks.warps import shrunk
from seqdis.core.data.sequences import Array
from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.policies.features import flow
from seqdis.seqvae.policies.features.blobs import SIDE
from seqdis.seqvae.policies.features.camera import Camera
from seqdis.seqvae.policies.features.foreground import Clip, Foreground
from seqdis.seqvae.policies.features.objects import MOST_OBJECTS, Objects
from seqdis.seqvae.policies.features.steering import steeredness

_SURVEYED_FRAMES, _MEASURED_FRAMES = 4096, 512
# So many frames share a background.
_PIECE = 256
# The picture's motion tells more than an object's velocity, so it counts so many times over.
_PICTURE_FAVOUR = 1.25
_PRIOR_POWER = 8.0


class Motion(nn.Module):
    """The picture's motion, which is the camera's or else an affine flow, and objects' velocities.

    Nothing is trained, and nothing depends on the level or the contrast of the background.
    """

    picture_steeredness: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        if description.kind != "video":
            raise InputError(
                "The policy features 'motion' need video. For a series use 'channels'."
            )
        self.picture = Camera(description) if description.camera_moves else flow.Flow(description)
        self.groups = (*self.picture.groups, *[2] * MOST_OBJECTS)
        self.weights = (*self.picture.weights, *[1.0] * MOST_OBJECTS)
        self.names = (*self.picture.names, *["an object's velocity"] * (2 * MOST_OBJECTS))
        self.foreground: Foreground | None = None
        self.objects: Objects | None = None
        self.register_buffer("picture_steeredness", torch.tensor(1.0))
        store_with(self, foreground=("foreground", Foreground), objects=("objects", Objects))

    @property
    def subsets(self) -> tuple[tuple[int, ...], ...]:
        """The picture and each object get segmentations of their own."""
        own, count = len(self.picture.names), len(self.objects.followed) if self.objects else 0
        return tuple(range(own)), *((own + 2 * k, own + 2 * k + 1) for k in range(count))

    @property
    def subset_priors(self) -> tuple[float, ...]:
        followed = self.objects.followed if self.objects else ()
        scores = [float(self.picture_steeredness), *(one.steeredness for one in followed)]
        return tuple(_PRIOR_POWER * math.log(score / max(scores)) for score in scores)

    def stages(self, steps: int) -> Iterator[Fit]:
        yield Fit(name="objects", fit=lambda _, survey: self._fit(survey))

    def forward(self, batch: Batch) -> Tensor:
        picture, warps = self._picture(batch)
        velocities = np.zeros((*batch.times.shape, 2 * MOST_OBJECTS), np.float32)
        if self.foreground and self.objects:
            for own, pieces in zip(velocities, _pieces(batch, warps), strict=True):
                found = self.objects([*map(self.foreground, pieces)])
                own[: len(found), : found.shape[1]] = found
        objects = _median_of_three(torch.from_numpy(velocities).to(picture.device))
        paired = pad(batch.present[:, 1:] & batch.present[:, :-1], (1, 0))
        features = torch.cat([picture, objects], 2).where(paired[..., None], torch.nan)
        # Nothing shows the move into a first frame, and it is most likely the one that follows.
        return (
            torch.cat([features[:, 1:2], features[:, 1:]], 1) if paired.shape[1] > 1 else features
        )

    def _picture(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """Return its features, and the camera's warps."""
        if not isinstance(self.picture, Camera):
            return self.picture(batch), None
        motion = self.picture.odometer(batch)
        return _median_of_three(self.picture.heading(motion)), self.picture.odometer.warps(motion)

    @torch.no_grad()
    def _fit(self, survey: Survey) -> None:
        seen: list[tuple[Clip, Array]] = []
        for batch in survey.stretches(_SURVEYED_FRAMES):
            picture, warps = self._picture(batch)
            for own, pieces in zip(picture.cpu(), _pieces(batch, warps), strict=True):
                seen += zip(pieces, map(Tensor.numpy, own.split(_PIECE)), strict=False)
        # The stretches come by length and by file, and only the first ones may be tracked.
        Random(0).shuffle(seen)
        clips, parts = zip(*seen, strict=True)
        features, moves = np.concatenate(parts), isinstance(self.picture, Camera)
        self.foreground = Foreground.fit(clips, -(-len(features) // _MEASURED_FRAMES))
        self.objects = Objects.fit(clips, self.foreground, features[:, :2] if moves else None)
        if self.objects:
            shift, rest = np.split(features, [4 if moves else 2], 1)
            self.picture_steeredness.fill_(_PICTURE_FAVOUR * steeredness(shift, rest[:, -1:]))


def _median_of_three(velocity: Tensor) -> Tensor:
    """Remove single wrong steps from (B, T, D), and keep changes sharp."""
    padded = pad(velocity, (0, 0, 1, 1), value=torch.nan)
    before, after = (one.where(one.isfinite(), velocity) for one in (padded[:, :-2], padded[:, 2:]))
    return velocity.clamp(before.minimum(after), before.maximum(after))


def _pieces(batch: Batch, warps: Tensor | None) -> Iterator[list[Clip]]:
    """Yield each sequence in pieces, small and on the CPU."""
    for row, length in enumerate(batch.lengths.tolist()):
        frames = shrunk(batch.values[row, : max(length, 1)].float(), SIDE).cpu().split(_PIECE)
        own = [None] * len(frames) if warps is None else warps[row, :length].cpu().split(_PIECE)
        yield [Clip(*piece) for piece in zip(frames, own, strict=True)]
