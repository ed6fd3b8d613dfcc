"""`Findings`: the numbers, sentences and warnings that a metric returns."""

from collections.abc import Mapping
from typing import Any

from attrs import evolve, field, frozen


class _Description(str):
    """A sentence that was made from the numbers, and so need not be stored."""


@frozen(kw_only=True)
class Findings:
    """What metrics found. A metric that does not apply returns an empty one.

    Attributes:
        metrics: Numbers, or lists of numbers, by name.
        summary: What the numbers mean, in plain sentences.
        warnings: Signs that the result should not be trusted, with what to try.
        details: Anything else that JSON can hold, such as a confusion matrix.
        taught: Whether the run's policies were taught by examples.
    """

    metrics: Mapping[str, Any] = field(factory=dict)
    summary: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(factory=dict)
    taught: bool = False

    def __or__(self, other: "Findings") -> "Findings":
        return Findings(
            metrics={**self.metrics, **other.metrics},
            summary=self.summary + other.summary,
            warnings=self.warnings + other.warnings,
            details={**self.details, **other.details},
            taught=self.taught or other.taught,
        )

    def with_descriptions(self, words: "Findings") -> "Findings":
        """Put first the sentences of `words`, which were made from these numbers."""
        summary, warnings = (
            tuple(map(_Description, own)) for own in (words.summary, words.warnings)
        )
        return evolve(words, summary=summary, warnings=warnings) | self

    def without_descriptions(self) -> "Findings":
        """Return the numbers, and only those sentences that cannot be made from them again."""
        return evolve(
            self,
            summary=tuple(one for one in self.summary if not isinstance(one, _Description)),
            warnings=tuple(one for one in self.warnings if not isinstance(one, _Description)),
        )
