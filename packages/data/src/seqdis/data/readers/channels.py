"""Which of a table's columns of numbers are modelled."""

import re

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed, plain, with_channels

_COORDINATE = (
    re.compile(r"(?P<part>.+?)[\s_.\-]*(?P<axis>[xyz])", re.IGNORECASE),
    re.compile(r"(?P<axis>[xyz])[\s_.\-]*(?P<part>.+)", re.IGNORECASE),
)


def choose_channels(
    sequences: Sequences, config: TableConfig, origin: str, *, poses: bool
) -> Sequences:
    """Leave out what cannot be learned from, unless it was asked for. Mark poses as such."""
    raw = [plain(name) for name in config.align] == ["none"]
    if not raw and (config.align or poses):
        return _as_poses(sequences, origin, asked=bool(config.align))
    if config.channels:
        return sequences
    values, starts = sequences.values, sequences.starts
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    empty = np.isnan(low).all(0)
    constant = np.fmin.reduce(low) == np.fmax.reduce(high)
    moving = (low < high).any(0)
    # Such a column is an id or a condition. It stays only if there is nothing else.
    static = ~moving & ~constant & ~empty & moving.any()
    causes = {
        "are empty": empty,
        "are constant": constant,
        "never change within a sequence": static,
    }
    names = np.array(sequences.channels, dtype=object)
    for cause, chosen in causes.items():
        if chosen.any():
            sequences = sequences.noting(f"Left out, for they {cause}: {listed(names[chosen])}.")
    kept = names[~(empty | constant | static)].tolist()
    if not kept:
        raise InputError(
            f"{origin} has no column of numbers that vary. {' '.join(sequences.notices)}"
        )
    if not raw and len(_points(kept)) > 2 and sum(map(len, _points(kept).values())) == len(kept):
        sequences = sequences.noting("If the columns are pose points, add --align FRONT,BACK.")
    return with_channels(sequences, kept, origin)


def _points(columns: tuple[str, ...] | list[str]) -> dict[str, tuple[str, ...]]:
    """Group columns such as nose_x, nose_y and nose_z, by part."""
    readings = []
    for pattern in _COORDINATE:
        parts: dict[str, dict[str, str]] = {}
        for match in filter(None, map(pattern.fullmatch, columns)):
            parts.setdefault(match["part"], {})[match["axis"].lower()] = match.string
        readings.append(
            {
                part: tuple(on[axis] for axis in sorted(on))
                for part, on in parts.items()
                if {"x", "y"} <= set(on)
            }
        )
    return max(readings, key=len)


def _as_poses(sequences: Sequences, origin: str, *, asked: bool) -> Sequences:
    seen = dict(zip(sequences.channels, np.isfinite(np.fmax.reduce(sequences.values)), strict=True))
    points = {part: pair for part, pair in _points(sequences.channels).items() if seen[pair[0]]}
    if len(points) < 2:
        advice = "such as nose_x and nose_y" if asked else "or --align none to model raw points"
        raise InputError(
            f"{origin}: a pose needs two body parts that are seen, with columns for x and y, "
            f"{advice}. There are {listed(sequences.channels)}."
        )
    heights = [sequences.channels.index(point[2]) for point in points.values() if len(point) == 3]
    z = sequences.values[:, heights]
    solid = len(heights) == len(points) and np.fmin.reduce(z, None) < np.fmax.reduce(z, None)
    columns = [column for point in points.values() for column in point[: 2 + bool(solid)]]
    if others := [name for name in sequences.channels if name not in columns]:
        cause = "are not coordinates of a body part that is ever seen"
        sequences = sequences.noting(f"Left out, for they {cause}: {listed(others)}.")
    return evolve(with_channels(sequences, columns, origin), body_parts=tuple(points))
