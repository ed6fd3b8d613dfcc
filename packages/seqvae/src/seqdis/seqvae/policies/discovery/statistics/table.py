"""A row of statistics for each candidate. None has a unit.

A change here needs the ranker trained again: see `benchmarks/train_ranker.py`.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.agreement import agreement_across
from seqdis.seqvae.policies.discovery.embedding import Embedding
from seqdis.seqvae.policies.discovery.neighbours import Edges
from seqdis.seqvae.policies.discovery.search import FEATURE_SETS, Dendrogram, Scale, lag_of
from seqdis.seqvae.policies.discovery.statistics.bouts import TINY, bout_edges, durations, ordering
from seqdis.seqvae.policies.discovery.statistics.purity import purity, purity_at_any_length
from seqdis.seqvae.policies.discovery.statistics.variance import cumulative, separation, variances
from seqdis.seqvae.policies.windows import hop_of

# Every candidate is measured in its own embedding, and in these.
_SHARED_SETS = ("level", "spectrum", "dynamics", "neighbours", "modes", "inputs")
_WINDOWS_IN_A_BOUT = 8


def candidate_statistics(scales: Sequence[Scale]) -> Array:
    """Return a row for each path, in the order of the scales and their dendrograms."""
    proposing = [scale for scale in scales if scale.dendrograms]
    rows = [_of_scale(scale, scales) for scale in proposing]
    return np.c_[np.concatenate(rows), agreement_across(proposing)].astype(np.float32)


def _of_scale(scale: Scale, scales: Sequence[Scale]) -> Array:
    joined, lag = scale.blocks.joined, lag_of(scale.width)
    nothing = Embedding(np.zeros((len(joined), 1), np.float32), np.zeros(1))
    embeddings = dict.fromkeys(_SHARED_SETS, nothing) | scale.embeddings
    prepared = {name: cumulative(own.points, lag) for name, own in embeddings.items()}
    own_edges = [
        [ends.astype(np.uint16) for ends in own.between(scale.blocks)]
        for own in scale.links.values()
    ]
    graphs, middles = _graphs(scale, scales), (scale.blocks.first + scale.blocks.stop) // 2
    coarser = [one for one in scales if one.width >= scale.width]

    @cache
    def at_scale(index: int) -> tuple[int, Array, Array, Array]:
        other = coarser[index]
        points = other.embeddings["all"].points[other.blocks.at(middles)]
        own = lag_of(other.width) * hop_of(other.width) // hop_of(scale.width)
        return own, *cumulative(points - points.mean(0), own)

    steps = scale.blocks.sizes.sum()
    sizes = scale.width, len(joined), steps / scale.coverage, scale.signal.values.shape[1]
    general = [*np.log(sizes), np.log(scale.coverage), np.log(scale.recordings.max() + 1)]
    general.append(np.log(len(joined) / np.count_nonzero(~joined)))

    def of_path(path: Array, name: str, scatter: Array) -> Array:
        edges = bout_edges(path, joined)
        states, sizes = path[edges[:-1]], edges[1:] - edges[:-1]
        # The same segmentation should look the same from any scale, so its bouts choose one too.
        bout = int(sizes @ sizes) / len(path) * hop_of(scale.width)
        fitting = sum(one.width * _WINDOWS_IN_A_BOUT <= bout for one in coarser[1:])
        within = {
            one: variances(edges, states, joined, lag, *prepared[one])
            for one in {name, *_SHARED_SETS}
        }
        return np.concatenate(
            [
                separation(embeddings[name].points, scatter, path.astype(np.int64), edges),
                purity_at_any_length(path, *graphs),
                variances(edges, states, joined, *at_scale(fitting)),
                *(within[one] for one in (name, *_SHARED_SETS)),
                *(purity(path, edges, *own) for own in own_edges),
                durations(edges, states, joined, lag),
                ordering(path, edges, states, joined, scale.recordings),
                np.log([bout / scale.width, bout / coarser[fitting].width]),
            ]
        )

    def of_dendrogram(tree: Dendrogram) -> Array:
        name = tree.feature_set
        points = embeddings[name].points
        scatter = (points.T @ points).astype(float)
        rows = np.stack([of_path(path, name, scatter) for path in tree.paths])
        context = [*general, np.log(tree.switch_cost), *(name == one for one in FEATURE_SETS)]
        for one in name, *_SHARED_SETS:
            own = embeddings[one].autocorrelation
            context += [np.log(1.01 - own[0]), np.log(np.square(own).sum() + TINY)]
        # An elbow shows in the step to one state more, and to one less.
        padded = np.r_[rows[:1], rows, rows[-1:]][:, _ELBOWS]
        elbows = padded[:-2] - padded[1:-1], padded[2:] - padded[1:-1]
        return np.hstack([rows, *elbows, np.tile(context, (len(rows), 1))])

    return np.concatenate([*map(of_dendrogram, scale.dendrograms)])


# The columns of the least separation, Ward's cost and the bouts' separation; the graphs' score,
# worst leak and locality; and the variance within states, at the bouts' scale and at the own.
_ELBOWS = [0, 5, 7, 8, 10, 12, 15, 18, 27, 28, 30]


def _graphs(scale: Scale, scales: Sequence[Scale]) -> tuple[Array, Array, Array, Array]:
    """Return the edges between a scale's blocks for every length of subsequence, end to end.

    They come as sources, targets, where each graph's edges start, and its independent subsequences.
    """
    found: dict[int, Edges] = {}
    for other in sorted(scales, key=lambda one: abs(np.log(one.coverage / scale.coverage))):
        for length in other.links.keys() - found.keys():
            edges = other.links[length].between(scale.blocks)
            if 4 * len(edges.source) >= len(other.links[length].source):
                found[length] = edges
    sizes, steps = [len(own.source) for own in found.values()], scale.blocks.sizes.sum()
    source, target = (
        np.concatenate(ends).astype(np.uint16) for ends in zip(*found.values(), strict=True)
    )
    return source, target, np.cumsum([0, *sizes]), np.minimum(sizes, steps / np.array([*found]))
