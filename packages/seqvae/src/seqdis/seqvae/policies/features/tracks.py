"""Blob tracks with interpolation across occlusions, for the generator's sprites."""

from typing import Annotated

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array

MAX_TRACKS = 12

# Shares of a blob's usual area from which it is seen. The second is for one that, while it is
# away, takes a few pixels of something else.
_SEEN = 0.1, 0.35
# In pixels. A longer step is a jump, and a blob that strays less is fixed, or part of another.
_JUMP, _MIN_RANGE = 14.0, 2.5
# Shares of the frames: the most with a jump, the fewest in which a blob is seen clear of larger
# ones, and the fewest for one that never vanishes.
_MAX_JUMPS, _SELDOM, _ALWAYS = 0.06, 0.3, 0.75
# It must take a step of over so many pixels in this share of the frames.
_STILL, _MOVING = 0.2, 0.15
# A blob that is next seen this share of its range away has left, and come back at the other end.
_ACROSS = 0.8


@frozen(kw_only=True, eq=False)
class Track:
    """One blob.

    Attributes:
        area: From how many pixels it is seen.
        radius: Within which it may be mistaken for a smaller blob.
        vanishes: Whether it comes and goes. If not, it is only ever hidden.
        span: The length of the range of its places.
    """

    blob: Annotated[int, "blob"]
    area: Annotated[float, "area"]
    radius: Annotated[float, "radius"]
    vanishes: Annotated[bool, "vanishes"] = True
    span: Annotated[float, "span"] = np.inf

    def seen(self, centre: Array, area: Array, larger: tuple["Track", ...]) -> Array:
        """Map all blobs' centres (T, K, 2) and areas (T, K) to (T,)."""
        seen = area[:, self.blob] > self.area
        for other in larger if self.vanishes else ():
            apart = np.linalg.norm(centre[:, self.blob] - centre[:, other.blob], axis=1)
            seen &= apart > other.radius
        # Seen in a single frame, it is something else.
        beside = np.pad(seen, 1, "edge")
        return np.asarray(seen & (beside[:-2] | beside[2:]))


def fit_tracks(centre: Array, area: Array) -> tuple[Track, ...]:
    """Choose, from the largest down, the blobs that travel smoothly and on their own."""
    tracks: tuple[Track, ...] = ()
    for blob in np.argsort(-area.sum(0), kind="stable").tolist():
        place, usual = centre[:, blob], usual_area(area[:, blob])
        options = [Track(blob=blob, area=s * usual, radius=1 + 0.7 * usual**0.5) for s in _SEEN]
        masks = [one.seen(centre, area, tracks) for one in options]
        jumps = [_share_longer(place, seen, _JUMP) for seen in masks]
        chosen = int(jumps[1] < jumps[0] / 2)
        seen = masks[chosen]
        if seen.mean() < _SELDOM or jumps[chosen] > _MAX_JUMPS:
            continue
        offsets = [place, *(place - centre[:, other.blob] for other in tracks)]
        strays = min(np.linalg.norm(np.nanstd(one[seen], 0)) for one in offsets)
        if strays > _MIN_RANGE and _share_longer(place, seen, _STILL) > _MOVING:
            span = float(np.ptp(place[seen], axis=0).max())
            tracks += (evolve(options[chosen], vanishes=bool(seen.mean() < _ALWAYS), span=span),)
    return tracks[:MAX_TRACKS]


def follow(tracks: tuple[Track, ...], centre: Array, area: Array) -> Array:
    """Return (T, K, 3): each one's row and column, and 1 where it is to be drawn.

    A hidden blob's place is interpolated. One that has vanished stays where it was last seen.
    """
    steps, found = np.arange(len(area)), np.zeros((len(area), len(tracks), 3), np.float32)
    for index, one in enumerate(tracks):
        seen, place = one.seen(centre, area, tracks[:index]), centre[:, one.blob]
        if not seen.any():
            found[:, index] = np.nan, np.nan, not one.vanishes
            continue
        shown = seen if one.vanishes else ~_away(place, seen, one.span)
        between = np.stack([np.interp(steps, steps[seen], at) for at in place[seen].T], 1)
        last = np.maximum.accumulate(np.where(shown, steps, shown.argmax()))
        found[:, index] = np.c_[between[last], shown]
    return found


def _away(place: Array, seen: Array, span: float) -> Array:
    """Return (T,) true between its leaving at one end and its return, for at least a frame."""
    away, sightings = np.zeros(len(seen), bool), np.flatnonzero(seen)
    far = np.abs(np.diff(place[seen], axis=0)).max(1) > max(_JUMP, _ACROSS * span)
    for left, back in zip(sightings[:-1][far], sightings[1:][far], strict=True):
        away[min(left + 1, back - 1) : back] = True
    return away


def usual_area(area: Array) -> float:
    """Weight each frame's by itself, so that those without the blob do not count."""
    return float(np.square(area).sum() / max(area.sum(), 1e-9))


def _share_longer(place: Array, seen: Array, length: float) -> float:
    steps = np.linalg.norm(np.diff(place, axis=0), axis=1)[seen[1:] & seen[:-1]]
    return float((steps > length).sum() / max(1, len(steps)))
