"""Pose points as seen from the body, so that place, heading and distance drop out.

Points in the plane are complex numbers here: multiplying by one turns and scales them.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.body_axis import found_axis, left_and_right, named_axis
from seqdis.core.data.on_disk import Spool, read_rows
from seqdis.core.data.part import Part
from seqdis.core.data.pose_outliers import jumps, without_outliers
from seqdis.core.data.screening import marked_unsure, without_fill_codes
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.errors import InputError

_MOTION = ("speed_forward", "speed_sideways", "turning")
_MEASURED_FRAMES = 5000
_FRAMES_AT_ONCE = 2**16
# For so many steps before and after it is seen, a part is taken to keep its place on the body.
_PLACE_HOLDS = 100
_OFF_THE_MIDLINE = 0.05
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
        masks_outliers: Whether the run was trained without impossible points, and so gets none.
    """

    parts: tuple[str, ...]
    columns: tuple[str, ...]
    front: str
    back: str
    shape: tuple[float, ...]
    masks_outliers: bool = False

    @classmethod
    def of(cls, train: Part, align: Sequence[str], origin: str) -> Self:
        """Measure poses whose outliers are masked. Without `align`, the axis is found from them."""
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
                front, back = named_axis(align, parts, origin)
            else:
                moved = points_at(np.minimum(steps + 1, count - 1)) - points
                front, back = found_axis(points, moved, parts)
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
            masks_outliers=True,
        )

    @property
    def has_height(self) -> bool:
        return len(self.columns) == 3 * len(self.parts)

    @property
    def left(self) -> int:
        """The sign of `sideways` and `turning` towards the animal's own left.

        Parts that are called left and right tell it. Without them, 3D axes are taken to be
        right-handed, and 2D points to be filmed from above with y pointing down.
        """
        sideways = self.shape[1::2]
        apart = sum(sideways[left] - sideways[right] for left, right in left_and_right(self.parts))
        if abs(apart) > _OFF_THE_MIDLINE:
            return 1 if apart > 0 else -1
        return 1 if self.has_height else -1

    @property
    def channels(self) -> tuple[str, ...]:
        places = (f"{part}_{way}" for part in self.parts for way in ("forward", "sideways"))
        heights = (f"{part}_height" for part in self.parts if self.has_height)
        return (*places, *heights, *_MOTION)

    def screened(self, points: Sequences) -> Sequences:
        """Mask what the run takes for no measurement."""
        points = evolve(points, body_parts=self.parts)
        return without_outliers(points) if self.masks_outliers else without_fill_codes(points)

    def from_points(self, sequences: Sequences) -> Sequences:
        """Convert points, in the order of `columns`, to channels. Missing points stay missing."""
        values, anchors, no_axis = Spool(), Spool(), Spool()
        for start, length in zip(sequences.starts, sequences.lengths, strict=True):
            rows = slice(start, start + length)
            known = None if sequences.anchors is None else sequences.anchors[start]
            gaps = np.zeros(length, bool) if sequences.gaps is None else sequences.gaps[rows]
            with _all_missing_allowed():
                aligned, placed = self._aligned(read_rows(sequences.values, rows), gaps, known)
            values.append(aligned)
            anchors.append(placed)
            no_axis.append(self._lacks_axis(aligned) & np.isfinite(placed[:, 0]))
        poses = evolve(
            sequences,
            values=values.array(),
            channels=self.channels,
            body_parts=(),
            anchors=anchors.array(),
        )
        cause = f"'{self.front}' or '{self.back}', which give the axis, is not seen there."
        return marked_unsure(poses, no_axis.array(), cause)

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

    def _lacks_axis(self, channels: Array) -> Array:
        """Return (T,) true where an end of the axis is seen neither shortly before nor after."""
        ends = [2 * self.parts.index(end) for end in (self.front, self.back)]
        sightings = np.r_[np.zeros((1, 2), int), np.isfinite(channels[:, ends]).cumsum(0)]
        steps = np.arange(len(channels))
        first, stop = (steps - _PLACE_HOLDS).clip(0), (steps + _PLACE_HOLDS).clip(max=len(steps))
        return np.asarray((sightings[first] == sightings[stop]).any(1))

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
        if self.masks_outliers:
            # Where the tracker moves on to another animal, the body has not moved.
            gaps = gaps.copy()
            gaps[jumps(np.c_[centre.real, centre.imag], size)[1]] = True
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


def _complex(pairs: Array) -> Array:
    return np.ascontiguousarray(pairs, dtype=np.float64).view(np.complex128)


def _real(points: Array) -> Array:
    return np.ascontiguousarray(points).view(np.float64)


@contextmanager
def _all_missing_allowed() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield
