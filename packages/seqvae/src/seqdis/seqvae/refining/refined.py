"""Discovered policies with the edits that were made to them. This is what a refined run stores."""

from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.rule import Rule
from seqdis.seqvae.refining.labels import Labels
from seqdis.seqvae.refining.lesson import Lesson
from seqdis.seqvae.refining.redrawing import Redrawing


@frozen(kw_only=True, eq=False)
class Edit:
    """One of the two kinds."""

    redrawing: Redrawing | None = None
    lesson: Lesson | None = None

    @property
    def own(self) -> Redrawing | Lesson:
        own = self.redrawing or self.lesson
        assert own
        return own


@frozen(kw_only=True, eq=False)
class Refined:
    """The rule that was discovered, and edits by their place in the order.

    Attributes:
        bout_length: The mean steps of a bout under the rule.
    """

    rule: Rule
    bout_length: float
    edits: dict[int, Edit]

    @property
    def policies(self) -> int:
        return self.edits[len(self.edits) - 1].own.count if self.edits else self.rule.policies

    def layers(self, features: Array, lengths: Array) -> list[Labels]:
        """Label stretches with features (S, F) by the rule, and then after each edit."""
        layers = [Labels.by_rule(self.rule, self.rule.costs(features, lengths), lengths)]
        for place in range(len(self.edits)):
            layers.append(self.edits[place].own(layers[-1], features, lengths))
        return layers
