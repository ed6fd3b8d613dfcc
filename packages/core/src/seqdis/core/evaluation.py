"""What a metric is given, and the description of its results."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import field, frozen

from seqdis.core.data.sequences import Sequences
from seqdis.core.errors import InputError
from seqdis.core.findings import Findings
from seqdis.core.reading.dataset import Truth
from seqdis.core.refining.summary import describe_refinements
from seqdis.core.storage.folder import EVALUATION, RunFolder
from seqdis.core.storage.manifest import FORMAT

if TYPE_CHECKING:
    from seqdis.core.run import Run

Shared = TypeVar("Shared")


@frozen(kw_only=True, eq=False)
class Evaluation:
    """A run and the sequences to score it on.

    Attributes:
        seen: Whether the policies were found in these very steps, among others.
        truth: Renders true continuations, if the dataset can.
        extractors: The networks in whose features the user asked for Fréchet distances.
    """

    run: "Run"
    sequences: Sequences
    seen: bool = False
    truth: Truth | None = None
    extractors: tuple[str, ...] = ()
    _shared: dict[object, Any] = field(factory=dict, init=False)

    def shared(self, compute: Callable[["Evaluation"], Shared]) -> Shared:
        """Call `compute` once, however many metrics ask for its result."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]


def described(findings: Findings, run: "Run") -> Findings:
    """Say what the numbers mean, in place of whatever was said of them before."""
    numbers, said = findings.without_descriptions(), describe_refinements(run.refinements)
    for metric in run.components("metric"):
        # `Run.evaluate` warns of a metric that cannot be imported.
        with suppress(InputError):
            if describe := metric.load_describe():
                said |= describe(numbers)
    return numbers.with_descriptions(said)


def stored_evaluation(run: "Run") -> Findings | None:
    """Return the evaluation in the run's folder, in today's words, if there is one."""
    if not (folder := RunFolder(run.path)).has(EVALUATION):
        return None
    stored, version = folder.read_evaluation()
    if version < FORMAT:
        # Its numbers stand. Some that today's sentences need were not stored, and are measured.
        stored = run.evaluate() | Findings(metrics=stored.metrics, details=stored.details)
    return described(stored, run)
