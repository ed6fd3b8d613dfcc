"""How far candidate segmentations agree, by normalised mutual information."""

from collections.abc import Sequence

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.blocks import golden_sequence
from seqdis.seqvae.policies.discovery.search import Scale
from seqdis.seqvae.policies.jit import njit

_PROBES = 512


def agreement(one: Scale, paths: Array, other: Scale, others: Array, asked: Array) -> Array:
    """Return (P, Q) for paths of two scales, where `asked` (P, Q), and 0 elsewhere."""
    finer = min(one, other, key=lambda scale: scale.width).blocks
    places = (np.arange(_PROBES) + golden_sequence(_PROBES)) * len(finer.first) / _PROBES
    steps = ((finer.first + finer.stop) // 2)[places.astype(int)]
    left, right = paths.take(one.blocks.at(steps), 1), others.take(other.blocks.at(steps), 1)
    return np.asarray(normalised_information(left, right, asked))


def agreement_across(scales: Sequence[Scale]) -> Array:
    """Return, for every path, its best and its mean agreement with paths of as many states.

    Those are of the finer scale, of the coarser one, and of other feature sets at its own.
    """
    paths = [np.stack([path for tree in one.dendrograms for path in tree.paths]) for one in scales]
    counts = [own.max(1) for own in paths]
    found = [np.zeros((len(own), 3, 2)) for own in paths]

    def summary(table: Array, asked: Array) -> Array:
        return np.c_[table.max(1), table.sum(1) / np.maximum(asked.sum(1), 1)]

    for index, scale in enumerate(scales):
        sets = np.array([tree.feature_set for tree in scale.dendrograms for _ in tree.paths])
        asked = (counts[index][:, None] == counts[index]) & (sets[:, None] != sets)
        table = agreement(scale, paths[index], scale, paths[index], np.triu(asked))
        found[index][:, 2] = summary(table + table.T, asked)
        if index:
            asked = counts[index][:, None] == counts[index - 1]
            table = agreement(scale, paths[index], scales[index - 1], paths[index - 1], asked)
            found[index][:, 0], found[index - 1][:, 1] = (
                summary(table, asked),
                summary(table.T, asked.T),
            )
    # The finest and the coarsest scale each have one neighbour.
    found[0][:, 0], found[-1][:, 1] = found[0][:, 1], found[-1][:, 0]
    return np.concatenate(found).reshape(-1, 6)


@njit(cache=True, fastmath=True)
def normalised_information(left: Array, right: Array, asked: Array) -> Array:
    shares = np.arange(_PROBES + 1) / _PROBES
    terms, table = -shares * np.log(shares + 1e-12), np.zeros(asked.shape)
    counts = np.zeros(256 * 256, np.int16)

    def entropy(high: Array, low: Array) -> float:
        total = 0.0
        for index in range(_PROBES):
            counts[high[index] * 256 + low[index]] += 1
        for index in range(_PROBES):
            cell = high[index] * 256 + low[index]
            total += terms[counts[cell]]
            counts[cell] = 0
        return total

    own = [entropy(row, row) for row in left]
    theirs = [entropy(row, row) for row in right]
    for a in range(len(left)):
        for b in range(len(right)):
            if asked[a, b]:
                both = own[a] + theirs[b]
                table[a, b] = 2 * (both - entropy(left[a], right[b])) / (both + 1e-6)
    return table
