"""The ranker's inputs: dimensionless cluster-validity indices of each candidate segmentation.

A change here needs the ranker trained again: see `benchmarks/train_ranker.py`.
"""

from collections.abc import Sequence

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.agreement import agreement_across
from seqdis.seqvae.policies.discovery.search import FEATURE_SETS, Dendrogram, Scale, lag_of
from seqdis.seqvae.policies.discovery.statistics.bouts import bout_edges, durations, ordering
from seqdis.seqvae.policies.discovery.statistics.purity import purity
from seqdis.seqvae.policies.discovery.statistics.variance import cumulative, separation, variances

# Every candidate is measured in its own embedding, and in these.
_SHARED_SETS = ("level", "dynamics", "modes", "inputs")
# The columns of the least separation, Ward's cost and the bouts' separation; the variance within
# states, and the shares of noise and of bouts in it; and kNN purity and the worst confusion.
_ELBOWS = [0, 5, 7, 10, 11, 13, 20, 22]


def candidate_statistics(scales: Sequence[Scale]) -> Array:
    """Return a row for each path, in the order of the scales and their dendrograms."""
    proposing = [scale for scale in scales if scale.dendrograms]
    rows = np.concatenate([*map(_of_scale, proposing)])
    return np.c_[rows, agreement_across(proposing)].astype(np.float32)


def _of_scale(scale: Scale) -> Array:
    joined, lag = scale.blocks.joined, lag_of(scale.width)
    nothing = np.zeros((len(joined), 1), np.float32)
    embeddings = dict.fromkeys(_SHARED_SETS, nothing) | scale.embeddings
    prepared = {name: cumulative(points, lag) for name, points in embeddings.items()}
    short, long = ([ends.astype(np.uint16) for ends in own] for own in scale.neighbours)
    steps = scale.blocks.sizes.sum()
    sizes = scale.width, len(joined), steps / scale.coverage, scale.signal.values.shape[1]
    runs = len(joined) / np.count_nonzero(~joined)
    general = np.log([*sizes, scale.coverage, scale.recordings.max() + 1, runs])

    def of_path(path: Array, name: str, scatter: Array) -> Array:
        edges = bout_edges(path, joined)
        states = path[edges[:-1]]
        within = {
            one: variances(edges, states, joined, lag, *prepared[one])
            for one in {name, *_SHARED_SETS}
        }
        return np.concatenate(
            [
                separation(embeddings[name], scatter, path.astype(np.int64), edges),
                within[name],
                purity(path, edges, *long),
                purity(path, edges, *short),
                *(within[one] for one in _SHARED_SETS),
                durations(edges, states, joined, lag),
                ordering(path, edges, states, joined, scale.recordings),
            ]
        )

    def of_dendrogram(tree: Dendrogram) -> Array:
        name = tree.feature_set
        scatter = (embeddings[name].T @ embeddings[name]).astype(float)
        rows = np.stack([of_path(path, name, scatter) for path in tree.paths])
        context = [*general, np.log(tree.switch_cost), *(name == one for one in FEATURE_SETS)]
        # An elbow shows in the step to one state more, and to one less.
        padded = np.r_[rows[:1], rows, rows[-1:]][:, _ELBOWS]
        elbows = padded[:-2] - padded[1:-1], padded[2:] - padded[1:-1]
        return np.hstack([rows, *elbows, np.tile(context, (len(rows), 1))])

    return np.concatenate([*map(of_dendrogram, scale.dendrograms)])
