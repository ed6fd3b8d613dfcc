"""Which of a table's points make up the body."""

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, listed, plain, with_channels
from seqdis.core.data.on_disk import read_rows, reduced
from seqdis.core.data.pose_outliers import placeholders
from seqdis.core.data.ranges import stray_codes
from seqdis.core.data.sequences import Array
from seqdis.data.readers.left_out import Cause, leaving_out
from seqdis.data.readers.poses.points import Points, bare_point, landmarks, measured_rows, points_in
from seqdis.data.readers.requested import Requested

_MEASURED_SEQUENCES = 50
# With another axis up, these keep their handedness as x, y and z.
_AXES = {"x": (1, 2, 0), "y": (2, 0, 1), "z": (0, 1, 2)}


def keeps_raw_points(config: TableConfig) -> bool:
    return [plain(name) for name in config.align] == ["none"]


def as_poses(
    sequences: Sequences, config: TableConfig, wanted: Requested, origin: str
) -> Sequences:
    """Keep the coordinates of the parts that are seen and move, part by part."""
    low, high = (reduced(way, sequences.values, np.zeros(1, int))[0] for way in (np.fmin, np.fmax))
    points = _seen_points(sequences, np.isfinite(high), config, origin)
    index = {name: place for place, name in enumerate(sequences.channels)}
    heights = [index[own[2]] for own in points.values() if len(own) == 3]
    solid = len(heights) == len(points)
    solid = solid and np.fmin.reduce(low[heights]) < np.fmax.reduce(high[heights])
    axes = _AXES[config.up] if solid else (0, 1)
    points = {part: tuple(own[axis] for axis in axes) for part, own in points.items()}
    named = {find(name, points) for name in config.align}
    for part in _landmarks(sequences, points, index):
        if part not in named and points[part][0] not in wanted.columns and len(points) > 2:
            sequences = leaving_out(sequences, Cause.LANDMARK, points.pop(part))
    columns = [column for own in points.values() for column in own]
    others = sorted(set(index) - set(columns), key=index.__getitem__)
    sequences = leaving_out(sequences, Cause.NOT_A_POINT, others)
    return evolve(with_channels(sequences, columns, origin), body_parts=tuple(points))


def _seen_points(sequences: Sequences, filled: Array, config: TableConfig, origin: str) -> Points:
    seen = dict(zip(sequences.channels, filled, strict=True))
    tracked = points_in(sequences.channels)
    if config.partners and not tracked and (bare := bare_point(sequences.channels)):
        tracked = {"centre": bare}
    points = {part: own for part, own in tracked.items() if seen[own[0]]}
    unseen = [part for part in tracked if part not in points]
    needed = [part for name in config.align if (part := find(name, unseen))]
    if needed or (len(points) < 2 <= len(tracked)):
        raise InputError(
            f"{origin}: the pose needs {listed(needed or unseen)}, but in every frame it is empty "
            f"or has a likelihood below {config.min_likelihood:g}. Lower that with "
            "--set data.min_likelihood=0.1, or name other parts with --align."
        )
    if config.partners and not points:
        raise InputError(
            f"{origin}: --partners needs the x and y of each animal, or of its body parts. There "
            f"are {listed(sequences.channels)}."
        )
    if len(points) < 2 and not config.partners:
        advice = "such as nose_x and nose_y" if config.align else "or --align none for raw points"
        raise InputError(
            f"{origin}: a pose needs two body parts that are seen, with columns for x and y, "
            f"{advice}. There are {listed(sequences.channels)}."
        )
    return points


def _landmarks(sequences: Sequences, points: Points, index: dict[str, int]) -> list[str]:
    """Return the parts that stay in place in most of the recordings where any does."""
    columns = [[index[own[axis]] for axis in (0, 1)] for own in points.values()]

    def landmarks_of(recording: Array) -> Array:
        sample = read_rows(recording, measured_rows(len(recording))).astype(float)
        sample = np.where(stray_codes(sample), np.nan, sample)[:, columns]
        sample[placeholders(sample)] = np.nan
        return landmarks(sample @ [1, 1j])

    longest = sorted(sequences.arrays(), key=len, reverse=True)[:_MEASURED_SEQUENCES]
    still = np.array([landmarks_of(own) for own in longest])
    return [
        part
        for part, count in zip(points, still.sum(0), strict=True)
        if 2 * count > still.any(1).sum() and 4 * count > len(still)
    ]
