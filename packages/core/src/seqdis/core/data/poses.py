"""Egocentric alignment of poses by Procrustes fitting, which removes position, heading and size.

Points in the plane are complex numbers here: multiplying by one rotates and scales them.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.arena import WALL_MEASURES, find_walls, kept_inside, wall_measures
from seqdis.core.data.body_axis import found_axis, left_and_right, named_axis
from seqdis.core.data.on_disk import Spool, read_rows
from seqdis.core.data.part import Part
from seqdis.core.data.partners import RELATIONS, relations, with_others
from seqdis.core.data.pose_outliers import jumps, without_outliers
from seqdis.core.data.screening import marked_unsure, without_fill_codes
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.errors import InputError

_MOTION = ("speed_forward", "speed_sideways", "turning")
_MEASURED_FRAMES = 5000
_FRAMES_PER_CHUNK = 2**16
# For so many steps before and after it is seen, a part is taken to keep its place on the body.
_PLACE_HOLDS = 100
_OFF_THE_MIDLINE = 0.05
# A single point has no length, so the distance that it covers in so many fast steps stands in.
_STEPS_IN_A_LENGTH = 5
_MISSING = complex(np.nan, np.nan)


@frozen(kw_only=True)
class BodyFrame:
    """The transform between pose points and the egocentric channels that a model sees.

    The channels are each part's distance from the centre, forward and sideways; if the points
    have a z, each part's height above the floor; then the centre's speed, forward and sideways,
    all in body lengths, and the turning in radians, per step.

    Attributes:
        columns: The user's names for the x and y, or x, y and z, of each part in turn.
        front: With `back`, the axis of the body. Their distance is one body length.
        shape: The typical place of each part, forward and sideways in turn.
        masks_outliers: Whether the run was trained without impossible points, and so gets none.
        length: Of a body that is one point, which faces the way that it last moved.
        partners: Whether each animal is seen in relation to the others of its recording.
        walls: Of the arena, if the training data shows one.
    """

    parts: tuple[str, ...]
    columns: tuple[str, ...]
    front: str
    back: str
    shape: tuple[float, ...]
    masks_outliers: bool = False
    length: float | None = None
    partners: bool = False
    walls: tuple[float, ...] = ()

    @classmethod
    def of(cls, train: Part, align: Sequence[str], origin: str, *, partners: bool = False) -> Self:
        """Measure poses whose outliers are masked. Without `align`, the axis is found from them."""
        source, count = train.sequences, int(train.lengths.sum())
        parts, stops = source.body_parts, train.lengths.cumsum()

        def points_at(steps: Array) -> Array:
            stretch = np.searchsorted(stops, steps, side="right")
            rows = steps + (train.starts + train.lengths - stops)[stretch]
            return from_above(read_rows(source.values, rows), len(parts))

        steps = np.arange(0, count, -(-count // _MEASURED_FRAMES))
        points = points_at(steps)
        moved, length = points_at(np.minimum(steps + 1, count - 1)) - points, None
        with _all_missing_allowed():
            if len(parts) == 1:
                front, back, shape = 0, 0, _complex(np.zeros(2))
                length = _STEPS_IN_A_LENGTH * float(np.nanquantile(np.abs(moved), 0.9))
                length = length if length > 0 else 1.0
            else:
                front, back = (
                    named_axis(align, parts, origin) if align else found_axis(points, moved, parts)
                )
                seen = (points - points[:, [back]]) / (points[:, [front]] - points[:, [back]])
                seen = np.where(np.isfinite(seen), seen, _MISSING)
                shape = _complex(np.nanmedian(_real(seen), 0))
        if not np.isfinite(shape[front]):
            raise InputError(
                f"{origin}: '{parts[front]}' and '{parts[back]}' are never seen apart in one "
                "frame, so they give no axis. Name two others with --align FRONT,BACK."
            )
        seen_parts = np.isfinite(points).sum(1)
        whole = points[seen_parts >= max(1, np.median(seen_parts))]
        return cls(
            parts=parts,
            columns=source.channels,
            front=parts[front],
            back=parts[back],
            shape=tuple(_real(np.nan_to_num(shape - np.nanmean(shape))).tolist()),
            masks_outliers=True,
            length=length,
            partners=partners,
            walls=find_walls(np.nanmean(whole, 1)),
        )

    @property
    def senses(self) -> int:
        """How many numbers `surroundings` has for a step."""
        return RELATIONS * self.partners + WALL_MEASURES * bool(self.walls)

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
        if self.partners and poses.others is None:
            spans = zip(poses.starts, poses.starts + poses.lengths, strict=True)
            poses = with_others(poses, [self.landmarks(poses, slice(*span)) for span in spans])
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

    def walked(self, new: Sequences, last: Sequences) -> Sequences:
        """Integrate the speed and turning of equally long sequences to anchors, within the walls.

        `last` has the step before each. If the body was not seen there, it starts at the origin.
        """
        assert last.anchors is not None
        origin = [0, 0, 0, self.length or 1, 0][: last.anchors.shape[1]]
        x, y, angle, size, *floor = np.where(np.isnan(last.anchors), origin, last.anchors).T
        forward, sideways, turning = np.asarray(new)[..., -3:].T
        angles, centres = angle + turning.cumsum(0), [x + 1j * y]
        for move in size * (forward + 1j * sideways) * np.exp(1j * angles):
            free = centres[-1] + move
            centres.append(
                kept_inside(np.array(self.walls), centres[-1], free) if self.walls else free
            )
        path = np.array(centres[1:])
        anchors = np.broadcast_arrays(path.real, path.imag, angles, size, *floor)
        return evolve(new, anchors=np.transpose(anchors).reshape(-1, len(origin)))

    def landmarks(self, poses: Sequences, rows: Array | slice) -> Array:
        """Return (R, 3, 3): x, y and z of the centre, front and back, in the user's units."""
        assert poses.anchors is not None
        values = read_rows(poses.values, rows)
        x, y, angle, size, *floor = read_rows(poses.anchors, rows).T[..., None]
        ends = [self.parts.index(self.front), self.parts.index(self.back)]
        places = _complex(values[:, : len(self.shape)])[:, ends]
        places = np.where(np.isnan(places), _complex(np.array(self.shape))[ends], places)
        places = np.c_[np.zeros(len(x)), places + np.array([0.5, -0.5]) * bool(self.length)]
        points = places * size * np.exp(1j * angle) + x + 1j * y
        with _all_missing_allowed():
            heights = values[:, len(self.shape) : -3]
            z = np.nanmean(heights, 1, keepdims=True) * size + floor[0] if floor else 0
        return np.stack(np.broadcast_arrays(points.real, points.imag, z), -1)

    def surroundings(self, poses: Sequences, rows: Array | slice) -> Array:
        """Return (R, `senses`): the `Relation` to the partner, and then the walls' measures."""
        assert poses.anchors is not None
        x, y, angle, size = read_rows(poses.anchors, rows).T[:4]
        heading, measures = np.exp(1j * angle), []
        if self.partners:
            assert poses.others is not None
            others = read_rows(poses.others, rows)
            measures.append(relations(self.landmarks(poses, rows), heading, size, others))
        if self.walls:
            measures.append(wall_measures(np.array(self.walls), x + 1j * y, heading))
        return np.concatenate(measures, 1, dtype=np.float32)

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
        centre, heading, size = self._egocentric(from_above(points, len(self.parts)), values)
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

    def _egocentric(self, points: Array, out: Array) -> tuple[Array, Array, float]:
        """Return each step's centre and heading, and the body's length. Fill `out` with places.

        A missing part would make the centre and the heading jump. So the median shape is fitted
        to the visible parts, and the missing one is interpolated in that shape's frame.
        """
        if self.length:
            out[:, :2] = _real(0 * points)
            return points[:, 0], _heading_of_motion(points[:, 0]), self.length
        shape = _complex(np.array(self.shape))
        pieces = np.split(points, range(_FRAMES_PER_CHUNK, len(points), _FRAMES_PER_CHUNK))
        middle, rotation, sizes = map(
            np.concatenate, zip(*(_procrustes(shape, piece) for piece in pieces), strict=True)
        )
        size = float(np.nanmedian(sizes))
        steps = np.arange(len(points))
        whole = np.empty_like(points)
        for part, typical in enumerate(shape):
            place = (points[:, part] - middle) / rotation
            seen = np.isfinite(place)
            whole[:, part] = (
                np.interp(steps, steps[seen], place[seen]) if seen.any() else typical * size
            )
        centre = middle + rotation * whole.mean(1)
        axis = whole[:, self.parts.index(self.front)] - whole[:, self.parts.index(self.back)]
        heading = rotation * np.exp(1j * np.angle(axis))
        np.subtract(points, centre[:, None], out=whole)
        whole /= heading[:, None]
        out[:, : len(self.shape)] = _real(whole)
        return centre, heading, size


def from_above(values: Array, parts: int) -> Array:
    """Return (S, parts) points in the plane, of coordinates (S, 2 parts) or (S, 3 parts)."""
    return _complex(values.reshape(len(values), parts, -1)[..., :2])[..., 0]


def _procrustes(shape: Array, points: Array) -> tuple[Array, Array, Array]:
    """Fit `shape` to each frame's visible points. Return the translation, rotation and scale."""
    seen = np.isfinite(points)
    count = np.where(seen.sum(1) < 2, np.nan, seen.sum(1))
    points = np.where(seen, points, 0)
    own_middle, shape_middle = points.sum(1) / count, (shape * seen).sum(1) / count
    own, typical = (points - own_middle[:, None]) * seen, (shape - shape_middle[:, None]) * seen
    rotation = np.exp(1j * np.angle((own * typical.conj()).sum(1)))
    size = np.linalg.norm(own, axis=1) / np.linalg.norm(typical, axis=1)
    size[~(np.isfinite(size) & (size > 0))] = np.nan
    return own_middle - shape_middle * rotation * size, rotation, size


def _heading_of_motion(track: Array) -> Array:
    """Return the direction in which a point (T,) last moved, or at first in which it will."""
    moved = np.diff(track, prepend=_MISSING)
    moving = np.abs(moved) > 0
    latest = np.maximum.accumulate(np.arange(len(track)) * moving).clip(moving.argmax())
    return np.where(np.isfinite(track), np.exp(1j * np.angle(np.nan_to_num(moved[latest]))), np.nan)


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
