"""The edits of a refined run, on top of the kNN classifier."""

from typing import Annotated

import numpy as np
import scipy
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.classifier import Labels
from seqdis.seqvae.policies.edits import relabelled
from seqdis.seqvae.policies.hmm import switch_costs, viterbi
from seqdis.seqvae.policies.scaling import Scaling
from seqdis.seqvae.stored.knn.classifier import KnnClassifier
from seqdis.seqvae.stored.knn.windows import Tracks, in_pieces


@frozen(kw_only=True, eq=False)
class Relabelling:
    """A merge or a split. See `Edit`."""

    count: Annotated[int, "count"]
    kept: Annotated[Array, "kept"]
    into: Annotated[Array, "into"]
    classifier: Annotated[KnnClassifier | None, "rule"]

    def __call__(self, labels: Labels, features: Array, lengths: Array) -> Labels:
        own, used = None, self.into >= 0
        if self.classifier:
            free = self.kept[labels.path, None] < 0
            costs = self.classifier.costs(features, lengths)[:, used] * free
            own = self.classifier.decode(costs, lengths)
        return relabelled(labels, self.count, self.kept, own, self.into[used])


@frozen(kw_only=True, eq=False)
class Teaching:
    """Softmax regression on window features, their Nyström features and the earlier policy.

    Attributes:
        levels: (W, 2) the width and the weight of each window whose mean counts.
        rhythms: The same for trends, energy by octave, and the couplings of channels.
        names: How many classes are named. One more may follow.
        rest: The unnamed policy that takes such steps of each earlier policy.
    """

    scaling: Annotated[Scaling, "scaling"]
    levels: Annotated[Array, "sight.levels"]
    rhythms: Annotated[Array, "sight.rhythms"]
    energy_weight: Annotated[float, "sight.energy_weight"]
    centre: Annotated[Array, "sight.centre"]
    spread: Annotated[float, "sight.spread"]
    landmarks: Annotated[Array, "sight.landmarks"]
    whitening: Annotated[Array, "sight.whitening"]
    policies: Annotated[int, "sight.policies"]
    policy_weight: Annotated[float, "sight.policy_weight"]
    weights: Annotated[Array, "classifier.weights"]
    bias: Annotated[Array, "classifier.bias"]
    names: Annotated[int, "names"]
    rest: Annotated[Array, "rest"]
    switch: Annotated[float, "switch"]

    @property
    def count(self) -> int:
        return int(self.rest.max(initial=self.names - 1)) + 1

    def __call__(self, labels: Labels, features: Array, lengths: Array) -> Labels:
        tracks = Tracks(values=self.scaling(features, lengths), lengths=lengths)
        logits = [self._logits(tracks, at, labels.path[at]) for at in in_pieces(len(features))]
        probability = scipy.special.softmax(np.concatenate(logits), 1).astype(np.float32)
        path = viterbi(-np.log(probability + np.float32(1e-4)), switch_costs(self.switch, lengths))
        if not self.rest.size:
            return Labels(path, probability)
        rest = self.rest[: labels.probability.shape[1]]
        moves = (rest[:, None] == np.arange(self.names, self.count)).astype(np.float32)
        named, unnamed = np.split(probability, [self.names], axis=1)
        path = np.where(path < self.names, path, rest[labels.path])
        return Labels(path, np.hstack([named, unnamed * (labels.probability @ moves)]))

    def _logits(self, tracks: Tracks, at: Array, policy: Array) -> Array:
        parts = []
        for width, weight in self.levels:
            parts.append(weight * tracks.mean_around(at, int(width) // 2, int(width) // 2))
        for width, weight in self.rhythms:
            half, (_, energies, couplings) = int(width) // 2, tracks.spectrum(at, int(width))
            trend = tracks.mean_around(at, 0, half) - tracks.mean_around(at, half, 0)
            parts += [weight * trend, weight * self.energy_weight * energies, weight * couplings]
        points = (np.hstack(parts) - self.centre) / self.spread
        kernel = np.exp(-scipy.spatial.distance.cdist(points, self.landmarks, "sqeuclidean"))
        earlier = self.policy_weight * np.eye(self.policies)[policy]
        return np.hstack([points, kernel @ self.whitening, earlier]) @ self.weights + self.bias


@frozen(kw_only=True, eq=False)
class StoredEdit:
    """One of the two kinds."""

    relabelling: Annotated[Relabelling | None, "redrawing"]
    teaching: Annotated[Teaching | None, "lesson"]

    @property
    def own(self) -> Relabelling | Teaching:
        own = self.relabelling or self.teaching
        assert own
        return own
