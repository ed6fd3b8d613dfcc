"""What a metric is given, and the wording of what it finds."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from attrs import field, frozen

from seqdis.core.config.sections import RunConfig
from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Sequences
from seqdis.core.errors import InputError
from seqdis.core.findings import Findings
from seqdis.core.inference.factors import Factors
from seqdis.core.inference.policies import Policies
from seqdis.core.inference.policy_schedule import PolicySchedule
from seqdis.core.inference.segments import Segments
from seqdis.core.model import Model
from seqdis.core.reading.dataset import Data, Truth
from seqdis.core.refining.account import account_of
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import EVALUATION, RunFolder
from seqdis.core.storage.manifest import FORMAT
from seqdis.core.storage.refinements import Refinement

Shared = TypeVar("Shared")


class ScoredRun(Protocol):
    """What metrics use of a `Run`, which documents each member."""

    @property
    def path(self) -> Path: ...
    @property
    def config(self) -> RunConfig: ...
    @property
    def model(self) -> Model: ...
    @property
    def description(self) -> DataDescription: ...
    @property
    def device(self) -> torch.device: ...
    @property
    def registry(self) -> Registry: ...
    @property
    def policy_names(self) -> tuple[str, ...]: ...
    @property
    def refinements(self) -> tuple[Refinement, ...]: ...

    def evaluate(self) -> Findings: ...
    def read(self, data: Data | None = None) -> Sequences: ...
    def encode(self, data: Data | None = None) -> Policies | Factors: ...
    def segment(self, data: Data | None = None) -> Segments: ...
    def reconstruct(self, data: Data | None = None) -> Sequences: ...
    def generate(
        self,
        data: Data | None = None,
        *,
        policy: PolicySchedule | None = None,
        length: int | None = None,
        context: int = 4,
        samples: int = 1,
        temperature: float = 1.0,
        seed: int = 0,
    ) -> Sequences: ...


@frozen(kw_only=True, eq=False)
class Evaluation:
    """A run and the sequences to score it on.

    Attributes:
        seen: Whether the policies were found in these very steps, among others.
        truth: Renders true continuations, if the dataset can.
        extractors: The networks in whose features the user asked for Fréchet distances.
    """

    run: ScoredRun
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


def worded(findings: Findings, run: ScoredRun) -> Findings:
    """Say what the numbers mean, in place of whatever was said of them before."""
    numbers, said = findings.unworded(), account_of(run.refinements)
    for metric in run.registry.of_kind("metric"):
        # `Run.evaluate` warns of a metric that cannot be imported.
        with suppress(InputError):
            if describe := metric.load_describe():
                said |= describe(numbers)
    return numbers.worded_as(said)


def stored_evaluation(run: ScoredRun) -> Findings | None:
    """Return the evaluation in the run's folder, in today's words, if there is one."""
    if not (folder := RunFolder(run.path)).has(EVALUATION):
        return None
    stored, version = folder.read_evaluation()
    if version < FORMAT:
        # Its numbers stand. Some that today's sentences need were not stored, and are measured.
        stored = run.evaluate() | Findings(metrics=stored.metrics, details=stored.details)
    return worded(stored, run)
