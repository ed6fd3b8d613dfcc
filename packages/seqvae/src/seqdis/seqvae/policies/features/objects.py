"""Selecting the blobs that move independently, and measuring their velocities."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.features.blobs import SIDE, BlobMixture
from seqdis.seqvae.policies.features.foreground import Clip, Foreground, Pixels
from seqdis.seqvae.policies.features.steering import correlation, persistence, steeredness
from seqdis.seqvae.policies.features.tracks import Track, fit_tracks, usual_area

MAX_OBJECTS = 4

# Blobs are fitted to about so many pixels, and judged by their tracks in so many.
_FITTED_PIXELS, _TRACKED_PIXELS, _MIN_PIXELS = 2**15, 2**20, 256
# A blob is seen while it has this share of its usual area.
_SEEN = 0.1
# An object is seen in this share of the frames, its velocity lasts, and follows no other's.
_PRESENT, _LASTING, _DEPENDENT = 0.7, 0.45, 0.7
# In usual speeds. A longer step is to another object, or round the edge of the frame.
_JUMP = 4.0
_MIN_SPEED = 0.05
# An end of its range is a wall if the density within these pixels of it is so many times the mean.
_AT_WALL, _CROWDED = 0.75, 3.5
_RESTING = 0.4


@frozen(kw_only=True, eq=False)
class Object:
    """One blob that is worth following.

    Attributes:
        area: Its usual number of pixels.
        speed: Its usual pixels a step, when it moves.
        walls: (2, 2) the least and greatest row and column, beyond the frame if it has none.
    """

    blob: Annotated[int, "blob"]
    area: Annotated[float, "area"]
    speed: Annotated[float, "speed"]
    walls: Annotated[Array, "walls"]
    steeredness: Annotated[float, "steeredness"] = 0.0

    def velocity(self, centre: Array, area: Array) -> Array:
        """Map all blobs' centres (T, K, 2) and areas (T, K) to its velocity (T, 2), in its speeds.

        An object that is not seen has mostly been at rest for long enough to become background.
        """
        place, seen = centre[:, self.blob], area[:, self.blob] > _SEEN * self.area
        steps = np.diff(place, axis=0, prepend=np.nan) / self.speed
        steps[1:] *= (seen[1:] & seen[:-1])[:, None]
        size = np.linalg.norm(steps, axis=1, keepdims=True)
        return np.where(size < _JUMP, steps * np.arcsinh(size) / (size + 1e-9), np.nan)

    def push(self, centre: Array, area: Array) -> Array:
        """Return the velocity, but count rest at a wall as the move that led there."""
        velocity, place = self.velocity(centre, area), centre[:, self.blob]
        low, high = self.walls
        outward = 1.0 * (place > high - _AT_WALL) - (place < low + _AT_WALL)
        resting = np.linalg.norm(velocity, axis=1, keepdims=True) < _RESTING
        seen = area[:, self.blob, None] > _SEEN * self.area
        return np.where(resting & seen, velocity + outward * np.arcsinh(1), velocity)


@frozen(kw_only=True, eq=False)
class Objects:
    """The blobs of a video.

    Attributes:
        followed: Up to `MAX_OBJECTS`, whose velocities are features. The most steered is first.
        tracks: Those that the generator draws.
    """

    blobs: Annotated[BlobMixture, "blobs"]
    followed: Annotated[tuple[Object, ...], "followed"]
    tracks: Annotated[tuple[Track, ...], "tracks"]

    @classmethod
    def fit(cls, clips: Sequence[Clip], foreground: Foreground, shift: Array) -> Self | None:
        """Return None unless something moves apart from the picture, or from another object.

        Args:
            shift: (S, 2) that of the picture, to the right and down, at each step of the clips.
        """
        pixels: list[Pixels] = []
        for clip in clips:
            if sum(len(each.frame) for each in pixels) < _TRACKED_PIXELS:
                pixels.append(foreground(clip))
        tracked = Pixels.joined(pixels)
        sample = tracked.every(1 + len(tracked.frame) // _FITTED_PIXELS)
        if len(sample.frame) < _MIN_PIXELS:
            return None
        blobs = BlobMixture.fit(sample)
        tracks = [_track(blobs, each) for each in pixels]
        centre, area = (np.concatenate(each) for each in zip(*tracks, strict=True))
        shift = shift[: len(area), ::-1]
        moving, followed, apart = [] if clips[0].warps is None else [shift], [], False
        for blob in np.argsort(-area.sum(0), kind="stable").tolist():
            if (one := _measured(blob, centre[:, blob], area[:, blob])) is None:
                continue
            velocity = np.concatenate([one.velocity(*track) for track in tracks])
            if persistence(velocity) < _LASTING:
                continue
            if all(abs(correlation(velocity, other)) < _DEPENDENT for other in moving):
                moving.append(velocity)
                apart |= abs(correlation(velocity, shift)) < _DEPENDENT
                followed.append(evolve(one, steeredness=steeredness(velocity, centre[:, blob])))
        drawn = fit_tracks(centre, area)
        # One object alone is told better by the flow. Among others, it may only dominate that.
        if not (apart or (followed and len(drawn) > 1)):
            return None
        followed.sort(key=lambda one: -one.steeredness)
        return cls(blobs=blobs, followed=tuple(followed[:MAX_OBJECTS]), tracks=drawn)

    def find(self, pixels: Sequence[Pixels]) -> tuple[Array, Array]:
        """Map the pieces of a clip to all blobs' centres (T, K, 2) and areas (T, K)."""
        centre, area = zip(*(_track(self.blobs, each) for each in pixels), strict=True)
        return np.concatenate(centre), np.concatenate(area)


def _track(blobs: BlobMixture, pixels: Pixels) -> tuple[Array, Array]:
    centre, area, _ = blobs.find(pixels)
    return centre.numpy(), area.numpy()


def _measured(blob: int, place: Array, area: Array) -> Object | None:
    usual = usual_area(area)
    seen = area > _SEEN * usual
    speeds = np.linalg.norm(np.diff(place, axis=0), axis=1)[seen[1:] & seen[:-1]]
    if len(speeds) < _PRESENT * len(seen):
        return None
    # It may be at rest for most of the time, and it jumps between clips.
    moving = speeds >= 0.9 * speeds.clip(max=np.quantile(speeds, 0.9)).mean()
    speed = float(np.median(speeds[moving]))
    ends = np.quantile(place[seen], [0.005, 0.995], axis=0)
    near, span = (abs(place[seen, None] - ends) < _AT_WALL).mean(0), ends[1] - ends[0]
    stops = (near * span > _CROWDED * _AT_WALL) & (span > 2 * speed)
    walls = np.where(stops, ends, [[-SIDE], [2 * SIDE]])
    return Object(blob=blob, area=usual, speed=speed, walls=walls) if speed > _MIN_SPEED else None
