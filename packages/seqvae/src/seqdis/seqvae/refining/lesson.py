"""An edit that labels steps by the names of examples."""

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.scaling import Scaling
from seqdis.seqvae.refining.classifier import Classifier
from seqdis.seqvae.refining.labels import Labels, likeliest
from seqdis.seqvae.refining.sight import Sight

_STEPS_AT_ONCE = 2**12
_LEAST_PROBABILITY = 1e-4


@frozen(kw_only=True, eq=False)
class Lesson:
    """From K policies to `names` taught ones, and unnamed ones after them.

    Attributes:
        classifier: Has a class for each name, and one more if anything resembles no example.
        rest: (K,) the unnamed policy that takes such steps of each policy. Empty if none does.
        switch: The nats that a change of class costs.
    """

    scaling: Scaling
    sight: Sight
    classifier: Classifier
    names: int
    rest: Array
    switch: float

    @property
    def count(self) -> int:
        return int(self.rest.max(initial=self.names - 1)) + 1

    def __call__(self, labels: Labels, features: Array, lengths: Array) -> Labels:
        return self.with_rest(self.classes(labels.path, features, lengths), labels)

    def classes(self, policy: Array, features: Array, lengths: Array) -> Labels:
        """Label steps by class, given their earlier policies (S,)."""
        tracks, parts = self.scaling(features, lengths), []
        for first in range(0, len(policy), _STEPS_AT_ONCE):
            steps = np.arange(first, min(first + _STEPS_AT_ONCE, len(policy)))
            looks = self.sight.looks(*tracks.around(steps, self.sight.reach))
            parts.append(self.classifier(self.sight.inputs(looks, policy[steps])))
        probability = np.concatenate(parts)
        costs = -np.log(probability + np.float32(_LEAST_PROBABILITY))
        return Labels(likeliest(costs, lengths, self.switch), probability)

    def with_rest(self, classes: Labels, earlier: Labels) -> Labels:
        """Share the last class out among the unnamed policies."""
        if not self.rest.size:
            return classes
        rest = self.rest[: earlier.probability.shape[1]]
        moves = (rest[:, None] == np.arange(self.names, self.count)).astype(np.float32)
        named, unnamed = np.split(classes.probability, [self.names], axis=1)
        path = np.where(classes.path < self.names, classes.path, rest[earlier.path])
        return Labels(path, np.hstack([named, unnamed * (earlier.probability @ moves)]))
