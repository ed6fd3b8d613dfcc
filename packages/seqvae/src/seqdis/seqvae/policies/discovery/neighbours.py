"""The nearest-neighbour graph of z-normalised subsequences, and its spectral embedding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.blocks import Blocks
from seqdis.seqvae.policies.jit import njit
from seqdis.seqvae.policies.windows import Signal

NEIGHBOURS = 3
# A subsequence is averaged down to about so many numbers.
_VALUES = 48
# Neighbours lie so many subsequences apart, so that a copy of a recording takes only one.
_APART = 4
_LANES = 64
_ROWS_AT_ONCE = 128
# In deviations of the channels. A flatter subsequence has no shape.
_FLAT = 0.01
_DIMENSIONS, _ITERATIONS = 24, 4


class Edges(NamedTuple):
    """From steps or blocks (E,) to their neighbours (E,)."""

    source: Array
    target: Array

    def between(self, blocks: Blocks) -> "Edges":
        """Map steps to the blocks that hold them, and drop the edges that leave those."""
        ends = [blocks.at(steps) for steps in self]
        inside = [
            (blocks.first[own] <= at) & (at < blocks.stop[own])
            for own, at in zip(ends, self, strict=True)
        ]
        return Edges(*(own[inside[0] & inside[1]] for own in ends))


def nearest_subsequences(signal: Signal, at: Blocks, width: int) -> Edges:
    """Link the subsequences round the steps `at.first`. None is linked to one that overlaps it."""
    sums = signal.principal_sums
    points = min(width, 2 ** int(np.log2(_VALUES / sums.shape[1])))
    first = np.maximum(np.minimum(at.first - width // 2, at.high - width), at.low)
    each = np.minimum(width, at.high - at.low) / points
    edges = first[:, None] + (each[:, None] * np.arange(points + 1)).astype(int)
    means = np.diff(sums[edges], axis=1) / np.maximum(np.diff(edges), 1)[..., None]
    shapes = (means - means.mean(1, keepdims=True)).reshape(len(first), -1)
    shapes /= np.sqrt(np.square(shapes).sum(1, keepdims=True) + shapes.shape[1] * _FLAT**2)
    left = np.c_[shapes, np.ones(len(shapes))].astype(np.float32)
    right = np.c_[-2 * shapes, np.square(shapes).sum(1)].astype(np.float32).T.copy()
    reach = 3 * width // 2
    barred = np.searchsorted(
        at.first, [np.maximum(at.first - reach, at.low), np.minimum(at.first + reach, at.high)]
    ).T.copy()
    target = np.empty((len(shapes), NEIGHBOURS), np.int64)
    for row in range(0, len(shapes), _ROWS_AT_ONCE):
        rows = slice(row, row + _ROWS_AT_ONCE)
        _nearest_apart(left[rows] @ right, barred[rows], target[rows])
    return Edges(at.first.repeat(NEIGHBOURS), at.first[target.ravel()])


@njit(cache=True)
def _nearest_apart(distances: Array, barred: Array, target: Array) -> None:
    """Fill in each row's nearest columns, none of them barred or next to another."""
    count = distances.shape[1]
    least = np.empty(min(count, _LANES), np.float32)
    for row in range(len(distances)):
        own = distances[row]
        own[barred[row, 0] : barred[row, 1]] = np.inf
        for rank in range(NEIGHBOURS):
            # Minima in interleaved lanes vectorise, and a plain argmin does not.
            least[:] = np.inf
            for start in range(0, count, _LANES):
                part = own[start : start + _LANES]
                for lane in range(len(part)):
                    least[lane] = part[lane] if part[lane] < least[lane] else least[lane]
            best = least.argmin()
            found = target[row, rank] = best + _LANES * own[best::_LANES].argmin()
            own[max(0, found - _APART) : found + _APART + 1] = np.inf


def diffusion_map(edges: Sequence[Edges], count: int) -> Array:
    """Embed `count` nodes by the leading eigenvectors of their graph, by subspace iteration."""
    source, target = map(np.concatenate, zip(*edges, strict=True))
    graph = scipy.sparse.csr_array(
        (np.ones(2 * len(source), np.float32), (np.r_[source, target], np.r_[target, source])),
        shape=(count, count),
    )
    degree = graph.sum(1)
    root = np.sqrt(degree + degree.mean() / 10, dtype=np.float32)[:, None]
    vectors = np.random.default_rng(0).standard_normal((count, _DIMENSIONS), np.float32)
    for _ in range(_ITERATIONS):
        for _ in range(3):
            vectors = graph @ (vectors / root) / root + vectors / 4
        values, axes = np.linalg.eigh((vectors.T @ vectors).astype(float))
        vectors = vectors @ (axes / np.sqrt(np.abs(values) + 1e-6 * values[-1])).astype(np.float32)
    vectors = graph @ (vectors / root) / root / root
    return np.asarray(vectors / vectors.std())
