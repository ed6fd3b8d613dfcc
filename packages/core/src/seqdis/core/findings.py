"""What a metric returns."""

from collections.abc import Mapping
from typing import Any

from attrs import field, frozen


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
