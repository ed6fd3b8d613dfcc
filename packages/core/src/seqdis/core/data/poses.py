"""Pose points as seen from the body, so that place, heading and distance drop out.

Points in the plane are complex numbers here: multiplying by one turns and scales them.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.column_names import find, listed
from seqdis.core.data.on_disk import Spool, read_rows
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.errors import InputError, suggest

_MOTION = ("speed_forward", "speed_sideways", "turning")
_MEASURED_FRAMES = 5000
_FRAMES_AT_ONCE = 2**16
_MISSING = complex(np.nan, np.nan)


@frozen(kw_only=True)
class BodyFrame:
    """The way between pose points and the channels that a model sees.

    The channels are each part's distance from the centre, forward and sideways; if the points
    have a z, each part's height above the floor; then the centre's speed, forward and sideways,
    all in body lengths, and the turning in radians, per step.

    Attributes:
        columns: The user's names for the x and y, or x, y and z, of each part in turn.
        front: With `back`, the axis of the body. Their distance is one body length.
        shape: The typical place of each part, forward and sideways in turn.
    """

    parts: tuple[str, ...]
    columns: tuple[str, ...]
    front: str
    back: str
    shape: tuple[float, ...]

    @classmethod
    def of(cls, train: Part, align: Sequence[str], origin: str) -> Self:
        """Measure poses. Without `align`, the axis is found from them."""
        source, count = train.sequences, int(train.lengths.sum())
        parts, stops = source.body_parts, train.lengths.cumsum()

        def points_at(steps: Array) -> Array:
            stretch = np.searchsorted(stops, steps, side="right")
            rows = steps + (train.starts + train.lengths - stops)[stretch]
            return from_above(read_rows(source.values, rows), len(parts))

        steps = np.arange(0, count, -(-count // _MEASURED_FRAMES))
        points = points_at(steps)
        with _all_missing_allowed():
            if align:
                front, back = _named_axis(align, parts, origin)
            else:
                moved = points_at(np.minimum(steps + 1, count - 1)) - points
                front, back = _found_axis(points, np.nanmean(moved, 1))
            seen = (points - points[:, [back]]) / (points[:, [front]] - points[:, [back]])
            shape = _complex(np.nanmedian(_real(np.where(np.isfinite(seen), seen, _MISSING)), 0))
        if not np.isfinite(shape[front]):
            raise InputError(
                f"{origin}: '{parts[front]}' and '{parts[back]}' are never seen apart in one "
                "frame, so they give no axis. Name two others with --align FRONT,BACK."
            )
        return cls(
            parts=parts,
            columns=source.channels,
            front=parts[front],
            back=parts[back],
            shape=tuple(_real(np.nan_to_num(shape - np.nanmean(shape))).tolist()),
        )

    @property
    def has_height(self) -> bool:
        return len(self.columns) == 3 * len(self.parts)

    @property
    def channels(self) -> tuple[str, ...]:
        places = (f"{part}_{way}" for part in self.parts for way in ("forward", "sideways"))
        heights = (f"{part}_height" for part in self.parts if self.has_height)
        return (*places, *heights, *_MOTION)

    def from_points(self, sequences: Sequences) -> Sequences:
        """Convert points, in the order of `columns`, to channels. Missing points stay missing."""
        values, anchors = Spool(), Spool()
        for start, length in zip(sequences.starts, sequences.lengths, strict=True):
            rows = slice(start, start + length)
            known = None if sequences.anchors is None else sequences.anchors[start]
            gaps = np.zeros(length, bool) if sequences.gaps is None else sequences.gaps[rows]
            with _all_missing_allowed():
                aligned, placed = self._aligned(read_rows(sequences.values, rows), gaps, known)
            values.append(aligned)
            anchors.append(placed)
        return evolve(
            sequences,
            values=values.array(),
            channels=self.channels,
            body_parts=(),
            anchors=anchors.array(),
        )

    def to_points(self, sequences: Sequences) -> Sequences:
        """Convert channels to points, each step placed by its anchor."""
        assert sequences.anchors is not None
        x, y, angle, size, *floor = sequences.anchors.T[..., None]
        places, heights = np.split(sequences.values[:, :-3], [len(self.shape)], axis=1)
        points = _complex(places) * size * np.exp(1j * angle) + x + 1j * y
        values = _real(points)
        if self.has_height:
            axes = points.real, points.imag, heights * size + floor[0]
            values = np.stack(axes, -1).reshape(len(points), -1)
        return evolve(sequences, values=values, channels=self.columns, body_parts=self.parts)

    def walked(self, new: Sequences, before: Sequences) -> Sequences:
        """Anchor equally long sequences by their own speed and turning, from where `before` ends.

        That is the last step at which the body was seen, or else the origin.
        """
        assert before.anchors is not None
        seen = np.where(np.isfinite(before.anchors[:, 0]), before.positions, 0)
        last = before.anchors[before.starts + np.maximum.reduceat(seen, before.starts)]
        origin = [0, 0, 0, 1, 0][: last.shape[1]]
        x, y, angle, size, *floor = np.where(np.isnan(last), origin, last).T[..., None]
        forward, sideways, turning = np.moveaxis(np.asarray(new)[..., -3:], -1, 0)
        angles = angle + turning.cumsum(1)
        centres = x + 1j * y + size * ((forward + 1j * sideways) * np.exp(1j * angles)).cumsum(1)
        anchors = np.broadcast_arrays(centres.real, centres.imag, angles, size, *floor)
        return evolve(new, anchors=np.stack(anchors, -1).reshape(-1, len(origin)))

    def _aligned(self, points: Array, gaps: Array, known: Array | None) -> tuple[Array, Array]:
        """Return one recording's channels and anchors. A `known` anchor gives size and floor."""
        values = np.empty((len(points), len(self.channels)))
        anchors = np.empty((len(points), 4 + self.has_height))
        centre, heading, size = self._follow(from_above(points, len(self.parts)), values)
        size = size if known is None else known[3]
        if self.has_height:
            z = points[:, 2::3]
            # In most frames, the lowest part of a body touches the floor.
            floor = np.nanmedian(np.fmin.reduce(z, 1)) if known is None else known[4]
            values[:, len(self.shape) : -3], anchors[:, 4] = z - floor, floor
        values[:, -3:] = _motion(centre, heading, gaps)
        values[:, :-1] /= size
        anchors[:, :3] = np.c_[centre.real, centre.imag, np.angle(heading)]
        anchors[:, 3] = size
        # Rounding noise in a channel that geometry holds at 0 must not be scaled up to a signal.
        return values.round(9, out=values), anchors

    def _follow(self, points: Array, out: Array) -> tuple[Array, Array, float]:
        """Return each step's centre and heading, and the body's length. Fill `out` with places.

        A missing part would make the centre and the heading jump. So the typical shape is laid
        over the parts that are seen, and the missing one keeps its recent place in that shape.
        """
        shape = _complex(np.array(self.shape))
        pieces = np.split(points, range(_FRAMES_AT_ONCE, len(points), _FRAMES_AT_ONCE))
        middle, turn, sizes = map(
            np.concatenate, zip(*(_overlay(shape, piece) for piece in pieces), strict=True)
        )
        size = float(np.nanmedian(sizes))
        steps = np.arange(len(points))
        whole = np.empty_like(points)
        for part, typical in enumerate(shape):
            place = (points[:, part] - middle) / turn
            seen = np.isfinite(place)
            whole[:, part] = (
                np.interp(steps, steps[seen], place[seen]) if seen.any() else typical * size
            )
        centre = middle + turn * whole.mean(1)
        axis = whole[:, self.parts.index(self.front)] - whole[:, self.parts.index(self.back)]
        heading = turn * np.exp(1j * np.angle(axis))
        np.subtract(points, centre[:, None], out=whole)
        whole /= heading[:, None]
        out[:, : len(self.shape)] = _real(whole)
        return centre, heading, size


def from_above(values: Array, parts: int) -> Array:
    """Return (S, parts) points in the plane, of coordinates (S, 2 parts) or (S, 3 parts)."""
    return _complex(values.reshape(len(values), parts, -1)[..., :2])[..., 0]


def _overlay(shape: Array, points: Array) -> tuple[Array, Array, Array]:
    """Fit `shape` to the points that each frame has: where its middle is, its turn, its size."""
    seen = np.isfinite(points)
    count = np.where(seen.sum(1) < 2, np.nan, seen.sum(1))
    points = np.where(seen, points, 0)
    own_middle, shape_middle = points.sum(1) / count, (shape * seen).sum(1) / count
    own, typical = (points - own_middle[:, None]) * seen, (shape - shape_middle[:, None]) * seen
    turn = np.exp(1j * np.angle((own * typical.conj()).sum(1)))
    size = np.linalg.norm(own, axis=1) / np.linalg.norm(typical, axis=1)
    size[~(np.isfinite(size) & (size > 0))] = np.nan
    return own_middle - shape_middle * turn * size, turn, size


def _motion(centre: Array, heading: Array, gaps: Array) -> Array:
    """Return (T, 3) since the step before. A step that has none before it takes the next one's."""
    moved = np.diff(centre, prepend=_MISSING) / heading
    motion = np.c_[moved.real, moved.imag, np.angle(heading / np.r_[_MISSING, heading[:-1]])]
    motion[gaps] = np.nan
    first = np.flatnonzero(np.isnan(motion[:-1, 0]) & np.isfinite(centre[:-1]))
    motion[first] = motion[first + 1]
    return motion


def _named_axis(align: Sequence[str], parts: tuple[str, ...], origin: str) -> tuple[int, int]:
    ends = []
    for name in align:
        # Where a row holds several animals, a column's name has the animal's at either end.
        spellings = (
            name,
            re.sub(r"[\W_]*(\d+|[\W_][^\W_]+)$", "", name),
            re.sub(r"^[^\W_]+(_\d+)?[\W_]", "", name),
        )
        found = [part for spelling in spellings if (part := find(spelling, parts))]
        if not found:
            raise InputError(f"{origin} has no body part '{name}'. {suggest(name, parts)}")
        ends.append(parts.index(found[0]))
    if len(ends) != 2 or ends[0] == ends[1]:
        raise InputError(f"--align takes two body parts, FRONT,BACK, not {listed(align)}.")
    return ends[0], ends[1]


def _found_axis(points: Array, moved: Array) -> tuple[int, int]:
    """Take the parts that are far apart, steadily and often seen. The body moves to the front."""
    scores = []
    for part in points.T:
        distance = np.abs(points - part[:, None])
        low, middle, high = np.nanquantile(distance, [0.1, 0.5, 0.9], axis=0)
        scores.append(np.nan_to_num(middle * low / high * np.isfinite(distance).mean(0)))
    front, back = sorted(divmod(int(np.argmax(scores)), points.shape[1]))
    along = np.nan_to_num((moved / (points[:, front] - points[:, back])).real, posinf=0, neginf=0)
    # One jump of the tracker must not outvote the walking.
    limit = np.quantile(np.abs(along), 0.95)
    return (back, front) if along.clip(-limit, limit).sum() < 0 else (front, back)


def _complex(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs, dtype=np.float64).view(np.complex128)


def _real(points: Array) -> Array:
    return np.ascontiguousarray(points).view(np.float64)


@contextmanager
def _all_missing_allowed() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield
