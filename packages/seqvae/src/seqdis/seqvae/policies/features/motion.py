"""The features of video: how the picture moves, and how each object in it does."""

import math
from collections.abc import Iterator
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from seqdis.core import Batch, DataDescription, Fit, InputError, WholeSequences
from seqdis.core.blocks.warps import shrunk
from seqdis.core.data.sequences import Array
from seqdis.seqvae.fitted import store_with
from seqdis.seqvae.policies.features import flow
from seqdis.seqvae.policies.features.blobs import SIDE
from seqdis.seqvae.policies.features.camera import Camera, median_of_three
from seqdis.seqvae.policies.features.foreground import Clip, Foreground
from seqdis.seqvae.policies.features.objects import MAX_OBJECTS, Object, Objects
from seqdis.seqvae.policies.features.steering import steeredness
from seqdis.seqvae.policies.features.tracks import follow

_FITTED_FRAMES, _MEASURED_FRAMES = 4096, 512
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
        self.groups = (*self.picture.groups, *[2] * MAX_OBJECTS)
        self.weights = (*self.picture.weights, *[1.0] * MAX_OBJECTS)
        self.names = (*self.picture.names, *["an object's velocity"] * (2 * MAX_OBJECTS))
        self.appearance, self.wraps = self.picture.appearance, description.wraps
        self.foreground: Foreground | None = None
        self.objects: Objects | None = None
        self.register_buffer("picture_steeredness", torch.tensor(1.0))
        store_with(self, foreground=("foreground", Foreground), objects=("objects", Objects))

    @property
    def followed(self) -> tuple[Object, ...]:
        return self.objects.followed if self.objects else ()

    @property
    def subsets(self) -> tuple[tuple[int, ...], ...]:
        """The picture and each object get segmentations of their own."""
        own, count = len(self.picture.names), len(self.followed)
        return tuple(range(own)), *((own + 2 * k, own + 2 * k + 1) for k in range(count))

    @property
    def subset_priors(self) -> tuple[float, ...]:
        scores = [float(self.picture_steeredness), *(one.steeredness for one in self.followed)]
        return tuple(_PRIOR_POWER * math.log(score / max(scores)) for score in scores)

    def stages(self, steps: int) -> Iterator[Fit]:
        # A blob that is split between opposite edges has no centre.
        if not self.wraps:
            yield Fit(name="objects", fit=lambda _, whole: self._fit(whole))

    def forward(self, batch: Batch) -> Tensor:
        picture, warps = self.picture.measure(batch)
        velocities = np.zeros((*batch.times.shape, MAX_OBJECTS, 2), np.float32)
        for row, centre, area in self._blobs(batch, warps):
            for index, one in enumerate(self.followed):
                velocities[row, : len(area), index] = one.push(centre, area)
        objects = median_of_three(torch.from_numpy(velocities).flatten(2).to(picture.device))
        paired = pad(batch.present[:, 1:] & batch.present[:, :-1], (1, 0))
        features = torch.cat([picture, objects], 2).where(paired[..., None], torch.nan)
        # Nothing shows the move into a first frame, and it is most likely the one that follows.
        return (
            torch.cat([features[:, 1:2], features[:, 1:]], 1) if paired.shape[1] > 1 else features
        )

    def tracks(self, batch: Batch) -> Tensor:
        """Return (B, T, K, 3) as `follow` does, but with shares of the frame, and −1 for NaN."""
        own = self.objects.tracks if self.objects else ()
        found = torch.full((*batch.times.shape, len(own), 3), torch.nan)
        for row, centre, area in self._blobs(batch, self.picture.measure(batch)[1]) if own else ():
            size = shrunk(batch.values[0, :1], SIDE).shape[2:]
            found[row, : len(area)] = torch.from_numpy(follow(own, centre, area))
            found[row, ..., :2] = (found[row, ..., :2] + 0.5) / torch.tensor(size)
        return found.nan_to_num(-1).to(batch.times.device)

    def _blobs(self, batch: Batch, warps: Tensor | None) -> Iterator[tuple[int, Array, Array]]:
        """Yield each row of the batch, with its blobs' centres and areas."""
        if self.foreground and self.objects:
            for row, pieces in enumerate(_pieces(batch, warps)):
                yield row, *self.objects.find([*map(self.foreground, pieces)])

    @torch.no_grad()
    def _fit(self, whole: WholeSequences) -> None:
        seen: list[tuple[Clip, Array]] = []
        for batch in whole.stretches(_FITTED_FRAMES):
            picture, warps = self.picture.measure(batch)
            for own, pieces in zip(picture.cpu(), _pieces(batch, warps), strict=True):
                seen += zip(pieces, map(Tensor.numpy, own.split(_PIECE)), strict=False)
        # The stretches come by length and by file, and only the first ones may be tracked.
        Random(0).shuffle(seen)
        clips, parts = zip(*seen, strict=True)
        features = np.concatenate(parts)
        self.foreground = Foreground.fit(clips, -(-len(features) // _MEASURED_FRAMES))
        self.objects = Objects.fit(clips, self.foreground, features[:, :2])
        if self.objects:
            shift, rest = np.split(features, [self.picture.steerable], 1)
            self.picture_steeredness.fill_(_PICTURE_FAVOUR * steeredness(shift, rest[:, -1:]))


def _pieces(batch: Batch, warps: Tensor | None) -> Iterator[list[Clip]]:
    """Yield each sequence in pieces, small and on the CPU."""
    for row, length in enumerate(batch.lengths.tolist()):
        frames = shrunk(batch.values[row, : max(length, 1)].float(), SIDE).cpu().split(_PIECE)
        own = [None] * len(frames) if warps is None else warps[row, :length].cpu().split(_PIECE)
        yield [Clip(*piece) for piece in zip(frames, own, strict=True)]
