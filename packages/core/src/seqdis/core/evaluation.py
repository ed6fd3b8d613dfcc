"""What a metric is given, and what it returns."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import field, frozen

from seqdis.core.data.sequences import Sequences

if TYPE_CHECKING:
    from seqdis.core.reading.dataset import Truth
    from seqdis.core.run import Run

Shared = TypeVar("Shared")


@frozen(kw_only=True)
class Findings:
    """What metrics found. A metric that does not apply returns an empty one.

    Attributes:
        metrics: Numbers, or lists of numbers, by name.
        summary: What the numbers mean, in plain sentences.
        warnings: Signs that the result should not be trusted, with what to try.
        details: Anything else that JSON can hold, such as a confusion matrix.
    """

    metrics: Mapping[str, Any] = field(factory=dict)
    summary: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(factory=dict)

    def __or__(self, other: "Findings") -> "Findings":
        return Findings(
            metrics={**self.metrics, **other.metrics},
            summary=self.summary + other.summary,
            warnings=self.warnings + other.warnings,
            details={**self.details, **other.details},
        )


@frozen(kw_only=True, eq=False)
class Evaluation:
    """A run and the sequences to score it on.

    Attributes:
        truth: Renders true continuations, if the dataset can.
        extractors: The networks in whose features the user asked for Fréchet distances.
    """

    run: "Run"
    sequences: Sequences
    truth: "Truth | None" = None
    extractors: tuple[str, ...] = ()
    _shared: dict[object, Any] = field(factory=dict, init=False)

    def shared(self, compute: Callable[["Evaluation"], Shared]) -> Shared:
        """Call `compute` once, however many metrics ask for its result."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]
