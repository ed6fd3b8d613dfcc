"""An edit that keeps some policies, and lets a new rule label the steps of the others."""

from typing import Self

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.rule import Rule
from seqdis.seqvae.refining.labels import Labels


@frozen(kw_only=True, eq=False)
class Redrawing:
    """From K policies to `count`.

    Attributes:
        kept: (K,) the new number of each, or −1 if its steps go to the rule.
        into: The new number of each of the rule's policies, or −1 if it gets no steps.
    """

    count: int
    kept: Array
    into: Array
    rule: Rule | None = None

    @classmethod
    def joining(cls, home: Array) -> Self:
        """Give each policy the place of the one that `home` (K,) names, and close the gaps."""
        kept = np.unique(home, return_inverse=True)[1]
        return cls(count=int(kept.max()) + 1, kept=kept, into=np.empty(0, int))

    def __call__(self, labels: Labels, features: Array, lengths: Array) -> Labels:
        kept = self.kept[: labels.probability.shape[1]]
        moves = (kept[:, None] == np.arange(self.count)).astype(np.float32)
        path, probability = kept[labels.path], labels.probability @ moves
        if self.rule is None:
            return Labels(path, probability)
        free, targets = path < 0, self.into[self.into >= 0]
        costs = self.rule.costs(features, lengths)[:, self.into >= 0] * free[:, None]
        own = Labels.by_rule(self.rule, costs, lengths)
        probability[:, targets] += own.probability * labels.probability[:, kept < 0].sum(1)[:, None]
        return Labels(np.where(free, targets[own.path], path), probability)


def same_policies(old: Array, new: Array, shape: tuple[int, int], least: float) -> dict[int, int]:
    """Pair the policies of two labellings (S,) that have nearly the same steps.

    No other policy may lie mostly within either, for it would be left with no steps, or no home.
    """
    both = np.bincount(old * shape[1] + new, minlength=np.prod(shape)).reshape(shape)
    either = both.sum(0) + both.sum(1)[:, None] - both
    mostly = (both == both.max(0)) | (both == both.max(1)[:, None])
    mostly &= both > 0
    alone = (mostly.sum(0) == 1) & (mostly.sum(1)[:, None] == 1)
    return dict(np.argwhere(mostly & alone & (both >= least * either)).tolist())
