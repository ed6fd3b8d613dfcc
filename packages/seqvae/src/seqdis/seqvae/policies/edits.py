"""Edits to policies: some are kept or merged, and a new classifier labels the others' steps."""

from typing import Annotated, Self

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.classifier import Classifier, Labels
from seqdis.seqvae.policies.scaling import Scaling


@frozen(kw_only=True, eq=False)
class Edit:
    """From K policies to `count`.

    Attributes:
        kept: (K,) the new number of each, or −1 if its steps go to the classifier.
        into: The new number of each of the classifier's classes, or −1 if it gets no steps.
        taught: Whether the classifier learned from examples.
        bout_steps: The mean steps of a bout after it.
    """

    count: Annotated[int, "count"]
    kept: Annotated[Array, "kept"]
    into: Annotated[Array, "into"]
    scaling: Annotated[Scaling | None, "scaling"] = None
    classifier: Annotated[Classifier | None, "classifier"] = None
    taught: Annotated[bool, "taught"] = False
    bout_steps: Annotated[float, "bout_steps"] = 0.0

    @classmethod
    def merging(cls, home: Array) -> Self:
        """Merge each policy into the one that `home` (K,) names, and renumber with no gaps."""
        kept = np.unique(home, return_inverse=True)[1]
        return cls(count=int(kept.max()) + 1, kept=kept, into=np.empty(0, int))

    def __call__(self, labels: Labels, features: Array, lengths: Array) -> Labels:
        own, used = None, self.into >= 0
        if self.classifier and self.scaling:
            costs = self.classifier.costs(self.scaling.signal(features, lengths))[:, used]
            own = self.classifier.decode(costs * (self.kept[labels.path, None] < 0), lengths)
        return relabelled(labels, self.count, self.kept, own, self.into[used])


def relabelled(labels: Labels, count: int, kept: Array, own: Labels | None, into: Array) -> Labels:
    """Renumber by `kept`. Where that is −1, take the `own` labels, renumbered by `into`."""

    def one_hot(numbers: Array) -> Array:
        return (numbers[:, None] == np.arange(count)).astype(np.float32)

    kept = kept[: labels.probability.shape[1]]
    path, probability = kept[labels.path], labels.probability @ one_hot(kept)
    if own is None:
        return Labels(path, probability)
    probability += own.probability @ one_hot(into) * labels.probability[:, kept < 0].sum(1)[:, None]
    return Labels(np.where(path < 0, into[own.path], path), probability)


def same_policies(old: Array, new: Array, shape: tuple[int, int], least: float) -> dict[int, int]:
    """Pair the policies of two labellings (S,) whose Jaccard index is at least `least`.

    No other policy may lie mostly within either, for it would be left empty, or unmapped.
    """
    both = np.bincount(old * shape[1] + new, minlength=np.prod(shape)).reshape(shape)
    either = both.sum(0) + both.sum(1)[:, None] - both
    mostly = (both == both.max(0)) | (both == both.max(1)[:, None])
    mostly &= both > 0
    alone = (mostly.sum(0) == 1) & (mostly.sum(1)[:, None] == 1)
    return dict(np.argwhere(mostly & alone & (both >= least * either)).tolist())
