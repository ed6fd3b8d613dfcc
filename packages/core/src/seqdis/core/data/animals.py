"""Dropping the tracked animals that are never seen, or that have another skeleton."""

from collections import Counter

import numpy as np
from attrs import evolve

from seqdis.core.data.column_names import listed, with_channels
from seqdis.core.data.on_disk import reduced
from seqdis.core.data.sequences import Array, Sequences


def seen_animals(poses: Sequences) -> Sequences:
    """Leave out the animals of which no frame has two points apart, unless that is all of them."""

    def tracked(block: Array) -> Array:
        points = block.reshape(len(block), len(poses.body_parts), -1)
        return np.asarray((np.fmin.reduce(points, 1) < np.fmax.reduce(points, 1)).any(1))

    seen = reduced(np.logical_or, poses.values, poses.starts, tracked)
    return _only(poses, seen, "are never seen") if seen.any() else poses


def with_one_body(poses: Sequences, origin: str) -> Sequences:
    """Leave out the animals that lack half of the usual parts, and the parts that most lack."""
    counts = reduced(np.add, poses.values, poses.starts, lambda block: 1 * _seen(block, poses))
    has, points = counts > 0, Counter[tuple[bool, ...]]()
    for own, count in zip(has.tolist(), counts.sum(1).tolist(), strict=True):
        points[tuple(own)] += count
    usual = np.array(points.most_common(1)[0][0])
    alike = 2 * (has & usual).sum(1) > usual.sum()
    shared = usual | (2 * has[alike].sum(0) >= alike.sum())
    if usual.sum() < 2:
        return poses
    poses, parts = _only(poses, alike, "have other body parts"), np.array(poses.body_parts)
    if shared.all():
        return poses
    columns = np.reshape(poses.channels, (len(parts), -1))[shared].ravel().tolist()
    return evolve(
        with_channels(poses, columns, origin), body_parts=tuple(parts[shared].tolist())
    ).noting(f"Left out because they are never seen on most animals: {listed(parts[~shared])}.")


def _seen(values: Array, poses: Sequences) -> Array:
    return np.asarray(np.isfinite(values[:, :: values.shape[1] // len(poses.body_parts)]))


def _only(poses: Sequences, kept: Array, cause: str) -> Sequences:
    if kept.all():
        return poses
    notice = f"Left out because they {cause}: {listed(poses.ids[~kept])}."
    return poses.select(np.flatnonzero(kept)).noting(notice)
