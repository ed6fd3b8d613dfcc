"""The arena's walls: a robust convex hull of the animals' positions, and distances to it.

Positions are complex numbers. A wall is given by its offset along one of a fixed set of normals.
"""

import numpy as np

from seqdis.core.data.sequences import Array

_NORMALS = np.exp(2j * np.pi * np.arange(72) / 72)
_MIN_POSITIONS = 500
# A wall lies at the first quantile. Animals crowd against it, so the second is near.
_OUTERMOST, _NEAR = 0.998, 0.98
# Of the arena's width.
_WALL_ZONE = 0.1
WALL_MEASURES = 4


def find_walls(positions: Array) -> tuple[float, ...]:
    """Return no walls unless both halves of the positions (S,) end abruptly at the same ones."""
    along = _projected(positions[np.isfinite(positions)])
    if len(along) < _MIN_POSITIONS:
        return ()
    walls = np.quantile(along, _OUTERMOST, axis=0)
    reached = np.min([np.quantile(half, _NEAR, axis=0) for half in np.array_split(along, 2)], 0)
    return tuple(walls.tolist()) if np.median(walls - reached) < _zone(walls) else ()


def wall_measures(walls: Array, positions: Array, headings: Array) -> Array:
    """Return (S, 4): how near the nearest wall is, where it lies, and how near the one ahead is.

    They are NaN for a position that must be in another arena.
    """
    distances = (walls - _projected(positions)) / _zone(walls)
    least, ahead = distances.min(1), _projected(headings).clip(1e-6)
    nearness = np.exp(-least.clip(0))
    direction = nearness * _NORMALS[distances.argmin(1)] * headings.conj()
    blocked = np.exp(-(distances.clip(0) / ahead).min(1) / 2)
    measures = np.c_[nearness, direction.real, direction.imag, blocked]
    return np.where(least[:, None] > -1, measures, np.nan)


def kept_inside(walls: Array, before: Array, after: Array) -> Array:
    """Slide the steps (N,) along the walls that they would cross."""
    start, rows = _projected(before), np.arange(len(before))
    limits = np.maximum(walls, start)
    limits[(start - walls).max(1) > _zone(walls)] = np.inf
    # A corner has two walls.
    for _ in range(3):
        excess = _projected(after) - limits
        worst = excess.argmax(1)
        after = after - excess[rows, worst].clip(0) * _NORMALS[worst]
    return np.where((_projected(after) - limits).max(1) > 1e-3 * _zone(walls), before, after)


def _projected(positions: Array) -> Array:
    return np.asarray(np.c_[positions.real, positions.imag] @ [_NORMALS.real, _NORMALS.imag])


def _zone(walls: Array) -> float:
    return _WALL_ZONE * 2 * float(walls.mean())
