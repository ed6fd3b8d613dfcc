"""Several animals in one row, each a single point: x1, y1, x2, y2, or cat_x, cat_y, rat_x, …"""

import re
from itertools import combinations

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, listed
from seqdis.core.data.pose_outliers import placeholders
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.numbers import has_decimal_commas, to_numbers
from seqdis.data.readers.poses.points import bare_point, points_in
from seqdis.data.readers.requested import Requested

_NUMBERED = re.compile(r"(?P<before>\D*?)[\s_.#\-]*(?P<number>\d+)[\s_.\-]*(?P<after>\D*)")
_SAMPLED_ROWS, _MIN_ROWS = 5000, 30
_STRETCH = 1.6


def by_centroid(cells: Cells, config: TableConfig) -> Cells:
    """Give each point rows of its own, if they wander apart, or `--channels` asks."""
    wanted = Requested.among(cells.frame.columns, config.channels)
    asked = [name for name in config.channels if not find(name, cells.frame.columns)]
    if not (asked if wanted.only else not (config.align or (cells.poses and not config.partners))):
        return cells
    animals: dict[str, dict[str, str]] = {}
    for match in filter(None, map(_NUMBERED.fullmatch, cells.frame.columns)):
        name = "_".join(filter(None, match.group("before", "after")))
        animals.setdefault(match["number"], {})[name] = match.string
    if config.partners and len(named := points_in(cells.frame.columns)) > 1:
        animals = {part: dict(zip("xyz", own, strict=False)) for part, own in named.items()}
    names = list(next(iter(animals.values()), ()))
    points = [bare_point(names)] if bare_point(names) else list(points_in(names).values())
    if len(animals) < 2 or len(points) != 1 or any({*own} != {*names} for own in animals.values()):
        return cells
    shared = cells.frame.drop(column for own in animals.values() for column in own.values())
    # The items of two lists x and y stand apart: x_0, x_1, y_0, y_1.
    first, second = (cells.frame.columns.index(own[names[0]]) for own in [*animals.values()][:2])
    items = (
        second == first + 1
        and not config.partners
        and not Requested.among(cells.frame.columns, names).absent
    )
    if items or set(names) & set(shared.columns):
        return cells
    if wanted.only and Requested.among([*shared.columns, *names], config.channels).absent:
        return cells
    columns = [own[axis] for own in animals.values() for axis in points[0]]
    comma = has_decimal_commas(cells, columns)
    read = (to_numbers(cells, column, comma, needed=False) for column in columns)
    if len(numbers := [own for own in read if own is not None]) < len(columns):
        return cells
    places: Array = pl.DataFrame(numbers).to_numpy().reshape(len(cells.rows), len(animals), -1)
    places = np.where((lost := placeholders(places))[..., None], np.nan, places)
    several = _are_no_body if config.partners else _move_independently
    if not wanted.only and not several(places[:_SAMPLED_ROWS]):
        return cells
    if lost.any():
        masked = pl.DataFrame(places.reshape(len(places), -1), columns, orient="row")
        cells = evolve(cells, frame=cells.frame.with_columns(masked))
        cells = cells.noting("Points at (0, 0) or (-1, -1) count as missing.")
    return cells.stacked(animals).noting(
        f"Each row holds the points of several animals, and each is a sequence: {listed(animals)}. "
        "--align none keeps them side by side."
    )


def _are_no_body(points: Array) -> bool:
    """Whether no two of the points (T, P, axes) keep their distance, as the parts of a body do."""
    for one, other in combinations(points.swapaxes(0, 1), 2):
        distance = np.linalg.norm(one - other, axis=1)
        if len(distance := distance[np.isfinite(distance)]) >= _MIN_ROWS:
            usual, far = np.quantile(distance, [0.25, 0.99])
            if far < _STRETCH * usual:
                return False
    return True


def _move_independently(points: Array) -> bool:
    """Whether points (T, animals, axes) are places in a plane that move apart from one another.

    The parts of one body move together. Accelerations have three axes, or hover about 0.
    """
    if points.shape[2] != 2 or np.isfinite(points).sum(0).min() < _MIN_ROWS:
        return False
    places = pl.DataFrame(points.reshape(len(points), -1), orient="row").fill_nan(None)
    places = places.fill_null(strategy="forward").fill_null(strategy="backward")
    tracks = (places.to_numpy().reshape(points.shape) @ [1, 1j]).T
    # Over several steps, the body's movement stands out from the tracker's jitter.
    moves = tracks[:, 5:] - tracks[:, :-5]
    sizes, spreads = np.linalg.norm(moves, axis=1), tracks.std(1)
    if not sizes.all():
        return False
    smooth = np.median(np.abs(np.diff(tracks)), axis=1) < spreads / 3
    apart = np.abs(tracks.mean(1)).max() > spreads.max()
    alike = [np.vdot(*pair).real for pair in combinations(moves / sizes[:, None], 2)]
    return bool(smooth.all() and apart and np.median(alike) < 0.4)
