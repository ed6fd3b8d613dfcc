"""The nearest of some points, found by matrix products."""

from copy import copy
from typing import Self

import numpy as np
import torch

from seqdis.core.data.sequences import Array

# A block of distances of this many rows stays in the cache.
_ROWS_AT_ONCE = 64


class Points:
    """Points (N, D) to be searched.

    Args:
        bonus: What is taken off the squared distance to each.
    """

    def __init__(self, points: Array, bonus: Array | float = 0.0) -> None:
        self._centre = points.mean(0)
        points = points - self._centre
        terms = np.c_[-2 * points, np.square(points).sum(1) - bonus]
        self._terms = torch.from_numpy(np.ascontiguousarray(terms.T, np.float32))

    def only(self, chosen: Array) -> Self:
        few = copy(self)
        few._terms = self._terms[:, chosen].contiguous()
        return few

    def nearest(
        self, queries: Array, barred: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array]:
        """Return the index of each query's nearest point, and its squared distance less the bonus.

        Args:
            barred: For each query, the first of a run of points that it may not take, and its stop.
        """
        queries = queries - self._centre
        index, distance = np.empty(len(queries), int), np.square(queries).sum(1)
        left = torch.from_numpy(np.c_[queries, np.ones(len(queries), np.float32)])
        memory = self._terms.new_empty(_ROWS_AT_ONCE, self._terms.shape[1])
        for first in range(0, len(queries), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            block = torch.mm(left[rows], self._terms, out=memory[: len(left[rows])]).numpy()
            if barred is not None:
                for row, start, stop in zip(block, barred[0][rows], barred[1][rows], strict=True):
                    row[start:stop] = np.inf
            index[rows] = block.argmin(1)
            distance[rows] += block[np.arange(len(block)), index[rows]]
        return index, distance


class Shortlists:
    """Searches only among the points that lie round a query's nearest hub, so it may miss.

    Args:
        hubs: The indices of some of the points.
        size: How many points are listed for each hub.
    """

    def __init__(self, points: Points, hubs: Array, size: int) -> None:
        self._centre, self._hubs = points._centre, points.only(hubs)
        self._terms = np.ascontiguousarray(points._terms.T)
        at_hubs = np.c_[self._terms[hubs, :-1] / -2, np.ones(len(hubs), np.float32)]
        size = min(size, len(self._terms))
        self._lists = np.argpartition(at_hubs @ self._terms.T, size - 1)[:, :size].copy()

    def nearest(self, queries: Array) -> Array:
        hub, index = self._hubs.nearest(queries)[0], np.empty(len(queries), int)
        left = np.c_[queries - self._centre, np.ones(len(queries), np.float32)]
        order = hub.argsort(kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(hub[order])) + 1):
            listed = self._lists[hub[rows[0]]]
            index[rows] = listed[(left[rows] @ self._terms.take(listed, 0).T).argmin(1)]
        return index
