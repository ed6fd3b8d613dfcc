"""Outlier removal for pose tracks: placeholder values, jumps, and points far from the body.

Each recording is judged by itself, in units of its own body's extent: the greatest typical
distance between two parts. Points are (T, P, D), with NaN for the missing.
"""

from collections import Counter
from typing import NamedTuple, Self

import numpy as np
from attrs import evolve

from seqdis.core.data.on_disk import Spool, read_rows, spans
from seqdis.core.data.screening import without_fill_codes
from seqdis.core.data.sequences import Array, Sequences

_PLACEHOLDERS = (0, -1)
_MEASURED_FRAMES = 2000
# Each point is compared with this many others at most, so that time grows in step with the parts.
_MAX_REFERENCES = 16
# In extents. A mouse that is mostly curled up doubles its length when it stretches.
_GREATEST_STRETCH = 1.5
_SMALL_STEP = 0.1
# A jump is one extent longer than this many of the steps around it.
_USUAL_STEPS, _STEPS_AROUND = 3, 15
_LONGEST_EXCURSION = 50


class _Body(NamedTuple):
    """R parts that are often seen, all median distances (P, R) to them, and the greatest."""

    references: Array
    distances: Array
    extent: float

    @classmethod
    def of(cls, points: Array) -> Self:
        tracked = np.flatnonzero(np.isfinite(points[..., 0]).sum(1) > 1)
        if not len(tracked):
            return cls(np.empty(0, int), np.empty((points.shape[1], 0)), np.nan)
        sample = points[tracked[:: -(-len(tracked) // _MEASURED_FRAMES)]].T.copy()
        seen = np.isfinite(sample[0]).sum(1)
        # A part that is hardly ever seen is as likely seen in the wrong place.
        common = np.flatnonzero(4 * seen >= np.sort(seen)[-2])
        references = common[:: -(-len(common) // _MAX_REFERENCES)]
        # NaN sorts last. `np.nanmedian` is several times slower.
        squares = np.sort([np.square(sample - sample[:, r, None]).sum(0) for r in references])
        counts = np.isfinite(squares).sum(2, keepdims=True)
        middle = np.concatenate([(counts - 1) // 2, counts // 2], 2)
        typical = np.sqrt(np.take_along_axis(squares, middle, 2)).mean(2).T
        return cls(references, typical, float(np.fmax.reduce(typical[common], None)) or np.nan)


def without_outliers(poses: Sequences) -> Sequences:
    """Mask fill codes and impossible points, and count them in notices."""
    poses, values, counts = without_fill_codes(poses), Spool(), Counter[str]()
    for recording in poses.arrays():
        kept = read_rows(recording, slice(None)).astype(float)
        kept = kept.reshape(len(kept), len(poses.body_parts), -1)
        points = np.where(np.isnan(np.einsum("tpd->tp", kept))[..., None], np.nan, kept)
        body = _Body.of(points)
        for cause, find in (
            ("are at (0, 0) or (-1, -1)", lambda points, _: placeholders(points)),
            ("jump away and back", _excursions),
            ("lie far from the rest of the body", _detached),
        ):
            if (found := find(points, body)).any():
                points[found] = kept[found] = np.nan
                counts[cause] += int(found.sum())
                body = _Body.of(points)
        values.append(kept.reshape(len(kept), -1))
    if not counts.total():
        return poses
    causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.items() if count)
    share = counts.total() / (len(poses.values) * len(poses.body_parts))
    return evolve(poses, values=values.array()).noting(
        f"Impossible points count as missing: {counts.total():,} ({share:.1%}), of which {causes}."
    )


def placeholders(points: Array) -> Array:
    """Return (T, P) true at the (0, 0) or (-1, -1) of a point that was lost.

    The origin is also a place: a part may pass through it, or the poses may be centred on a part.
    """
    suspect = np.any([points[..., 0] == value for value in _PLACEHOLDERS], 0)
    suspect[suspect] = ~np.ptp(points[suspect], axis=1).astype(bool)
    if not suspect.any():
        return np.asarray(suspect)
    rest = np.where(suspect[..., None], np.nan, points)
    extent, steps = _Body.of(rest).extent, np.arange(len(points))
    for part in np.flatnonzero(suspect.any(0)):
        rows, seen = steps[suspect[:, part]], steps[np.isfinite(rest[:, part, 0])]
        if len(seen):
            after = np.searchsorted(seen, rows)
            around = seen[np.clip([after - 1, after], 0, len(seen) - 1)]
            step = _norm(rest[around, part] - points[rows, part]).max(0)
            suspect[rows[step <= _SMALL_STEP * extent], part] = False
        elif (rest[rows] < 0).any():
            nearest = np.fmin.reduce(_norm(rest[rows] - points[rows, part, None]), 1)
            near, far = np.nanquantile(nearest, [0.1, 0.9])
            suspect[rows, part] = far > np.fmax(extent, 2 * near)
    return np.asarray(suspect)


def jumps(track: Array, extent: float) -> tuple[Array, Array]:
    """Return the frames before and after each step of a track (T, D) that is too long."""
    seen = np.flatnonzero(np.isfinite(track[:, 0]))
    step = _norm(np.diff(track.take(seen, 0), axis=0))
    if not len(long := np.flatnonzero(step > extent)):
        return long, long
    elapsed = np.diff(seen)
    around = (long[:, None] + np.arange(-_STEPS_AROUND, _STEPS_AROUND + 1)).clip(0, len(step) - 1)
    usual = np.quantile((step / elapsed)[around], 0.25, axis=1)
    long = long[step[long] > extent + _USUAL_STEPS * usual * elapsed[long]]
    return seen[long], seen[long + 1]


def _excursions(points: Array, body: _Body) -> Array:
    """Return (T, P) true between a jump and the jump that soon takes the point back."""
    found, extent = np.zeros(points.shape[:2], bool), body.extent
    for part, track in enumerate(points.swapaxes(0, 1)):
        before, after = jumps(track, extent)
        if len(before) < 2:
            continue
        sizes, returned = _norm(track[after] - track[before]), -1
        # A point that lands among more of the body than it left has come back, and not gone away.
        left, joined = (
            (_norm(points[rows] - track[rows, None]) < sizes[:, None] / 2 + extent / 2).sum(1)
            for rows in (before, after)
        )
        for out in np.flatnonzero(joined <= left):
            later = np.arange(out + 1, np.searchsorted(before, after[out] + _LONGEST_EXCURSION))
            missed_by = _norm(track[after[later]] - track[before[out]])
            back = later[2 * missed_by < np.minimum(sizes[out], sizes[later])]
            if out > returned and len(back):
                returned = back[0]
                found[after[out] : after[returned], part] = True
    return found & np.isfinite(points[..., 0])


def _detached(points: Array, body: _Body) -> Array:
    """Return (T, P) true where a point is too far from most of the others in its frame."""
    references, typical, extent = body
    found = np.zeros(points.shape[:2], bool)
    by_part = np.ascontiguousarray(points.swapaxes(0, 1))
    diagonal = _norm(np.fmax.reduce(by_part) - np.fmin.reduce(by_part))
    wide = np.flatnonzero(diagonal > _GREATEST_STRETCH * extent)
    for span in spans(len(wide), typical.size) if len(wide) else ():
        frames = points[wide[span]]
        distance = _norm(frames[:, :, None] - frames[:, None, references])
        distance[:, references, np.arange(len(references))] = np.nan
        too_far = distance > typical + _GREATEST_STRETCH * extent
        found[wide[span]] = 2 * too_far.sum(-1) > np.isfinite(distance).sum(-1)
    return found


def _norm(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("...d,...d->...", vectors, vectors)))
