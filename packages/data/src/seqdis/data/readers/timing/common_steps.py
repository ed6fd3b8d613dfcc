"""Common steps for tags that each have their own time stamps."""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import check_size
from seqdis.data.readers.timing.clocks import is_even
from seqdis.data.readers.timing.times import Times


def common_steps(
    times: Times, order: Array, owners: Array, codes: Array, origin: str
) -> tuple[Array, Array]:
    """Return the rows whose times are the steps, and (tags, steps) the row of each value or -1.

    `order` sorts the rows by their sequence in `owners`, their tag in `codes` and their time.
    """
    ticks, count = times.ticks - times.ticks.min(), codes.max() + 1
    steps, sources = [], []
    for rows in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        by_tag = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)
        grid, step = _grid(ticks, max(by_tag, key=len), rows)
        check_size(origin, rows=len(grid), columns=count)
        moments = ticks[grid]
        reach = moments + np.minimum(step, np.diff(moments, append=np.inf)) / 2
        source = np.full((count, len(grid)), -1)
        for own in by_tag:
            latest = np.searchsorted(ticks[own], reach, "right") - 1
            waits = np.diff(ticks[own])
            # A tag that is logged only when it changes holds its value. A polled one has gaps.
            holds = np.median(waits) - step / 4 if waits.size and is_even(waits, 0.6) else np.inf
            fresh = (latest >= 0) & (moments - ticks[own[latest]] < max(holds, step / 2))
            source[codes[own[0]], fresh] = own[latest[fresh]]
        steps.append(grid)
        sources.append(source)
    return np.concatenate(steps), np.concatenate(sources, axis=1)


def _grid(ticks: Array, densest: Array, rows: Array) -> tuple[Array, float]:
    """Take the rows of the densest tag and, where that has none, the first of each step."""
    anchors = ticks[densest]
    step = float(np.median(np.diff(anchors))) if len(anchors) > 1 else 1
    rows = rows[np.argsort(ticks[rows], kind="stable")]
    nearest = np.searchsorted((anchors[1:] + anchors[:-1]) / 2, ticks[rows])
    offsets = (ticks[rows] - anchors[nearest]) / step
    away = np.fix(offsets + np.copysign(0.25, offsets))
    first = (np.diff(away, prepend=np.inf) != 0) | (np.diff(nearest, prepend=-1) != 0)
    grid = np.r_[densest, rows[first & (away != 0)]]
    return grid[np.argsort(ticks[grid], kind="stable")], step
