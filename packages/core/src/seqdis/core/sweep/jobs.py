"""One run of a sweep, and what it leaves."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import attrs
import cattrs
import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.core.errors import InputError, SeqdisError
from seqdis.core.evaluation import stored_evaluation
from seqdis.core.findings import Findings
from seqdis.core.inference.factors import EncodesFactors, Factors
from seqdis.core.inference.policies import InfersPolicies
from seqdis.core.launch import train
from seqdis.core.reading.dataset import Data
from seqdis.core.registry.registry import Registry
from seqdis.core.run import Run
from seqdis.core.storage.folder import EVALUATION, WEIGHTS, RunFolder
from seqdis.core.training.progress import Progress


@frozen(kw_only=True, eq=False)
class Job:
    """One run to train, or to finish. `data` is only for what lives in memory."""

    path: Path
    settings: Mapping[str, Any]
    data: Data | None = None


@frozen(kw_only=True, eq=False)
class Outcome:
    """What a job left.

    Attributes:
        codes: The active factors, or the policies, of the held-out sequences.
        refused: The error was an `InputError`.
    """

    findings: Findings = attrs.Factory(Findings)
    codes: Array | None = None
    error: str | None = None
    refused: bool = False

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self) | {"codes": None if self.codes is None else self.codes.tolist()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        codes = None if stored["codes"] is None else np.array(stored["codes"])
        findings = cattrs.structure(stored["findings"], Findings)
        return cls(findings=findings, codes=codes, error=stored["error"], refused=stored["refused"])


def run_job(
    job: Job, registry: Registry | None = None, pause: Callable[[Progress], None] | None = None
) -> Outcome:
    """Train and evaluate. A failure of any kind is an outcome, so that the sweep goes on.

    `pause` is called after each step. Its time is that of other runs.
    """
    started = time.process_time()

    def after_step(progress: Progress) -> None:
        nonlocal started
        if pause:
            started -= time.process_time()
            pause(progress)
            started += time.process_time()

    try:
        folder = RunFolder(job.path)
        evaluated = folder.has(WEIGHTS) and folder.has(EVALUATION)
        run = train(
            data=job.data,
            out=job.path,
            settings=job.settings,
            resume=bool(folder.files()),
            registry=registry,
            progress=after_step,
        )
        if not evaluated:
            cost = Findings(details={"cpu_seconds": time.process_time() - started})
            folder.write_evaluation(run.evaluate() | cost)
        return Outcome(findings=stored_evaluation(run) or Findings(), codes=_codes(run))
    except Exception as error:
        message = error.args[0] if isinstance(error, SeqdisError) else repr(error)
        return Outcome(error=message, refused=isinstance(error, InputError))


def _codes(run: Run) -> Array | None:
    if not isinstance(run.model, InfersPolicies | EncodesFactors):
        return None
    codes = run.encode()
    return codes.mean[:, codes.active] if isinstance(codes, Factors) else codes.policy
