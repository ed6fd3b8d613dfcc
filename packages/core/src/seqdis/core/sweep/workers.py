"""Carrying out the runs of a sweep, here or each in a process of its own."""

import json
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import attrs
import torch
from attrs import frozen

from seqdis.core.dataset import Data
from seqdis.core.errors import InputError, SeqdisError
from seqdis.core.evaluation import Findings
from seqdis.core.factors import EncodesFactors, Factors
from seqdis.core.folder import EVALUATION, WEIGHTS, RunFolder
from seqdis.core.policies import InfersPolicies
from seqdis.core.registry import Registry
from seqdis.core.run import Run
from seqdis.core.sequences import Array
from seqdis.core.training.launch import train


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


def cores() -> int:
    """Return how many threads the user allows torch, by CPU affinity or OMP_NUM_THREADS."""
    return torch.get_num_threads()


def carry_out(job: Job, registry: Registry | None = None) -> Outcome:
    """Train and evaluate. A failure of any kind is an outcome, so that the sweep goes on."""
    try:
        folder = RunFolder(job.path)
        evaluated = folder.has(WEIGHTS) and folder.has(EVALUATION)
        started = time.process_time()
        run = train(
            data=job.data, out=job.path, settings=job.settings, resume=True, registry=registry
        )
        if not evaluated:
            cost = Findings(details={"cpu_seconds": time.process_time() - started})
            folder.write_evaluation(attrs.asdict(run.evaluate() | cost))
        stored = json.loads((job.path / EVALUATION).read_bytes())
        sentences = {key: tuple(stored[key]) for key in ("summary", "warnings")}
        return Outcome(findings=Findings(**stored | sentences), codes=_codes(run))
    except Exception as error:
        message = str(error) if isinstance(error, SeqdisError) else repr(error)
        return Outcome(error=message, refused=isinstance(error, InputError))


def in_processes(jobs: Sequence[Job], at_once: int) -> Iterator[tuple[Job, Outcome]]:
    """Yield outcomes as they come. With a process for each run, a crash costs only that run."""
    context = multiprocessing.get_context("spawn")
    threads = max(1, cores() // at_once)
    waiting = list(jobs)
    running: dict[Any, tuple[Job, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                receiver, sender = context.Pipe(duplex=False)
                job = waiting.pop(0)
                started = context.Process(target=_work, args=(job, threads, sender))
                started.start()
                sender.close()
                running[receiver] = job, started
            for ready in wait(list(running)):
                job, process = running.pop(ready)
                yield job, _collect(ready, process)
    finally:
        for _, process in running.values():
            process.terminate()
            process.join()


def _collect(receiver: Any, process: BaseProcess) -> Outcome:
    with receiver:
        try:
            outcome: Outcome | None = receiver.recv()
        except (EOFError, OSError):
            outcome = None
    process.join()
    died = f"Its process ended with status {process.exitcode}. If memory ran out, lower --jobs."
    return outcome or Outcome(error=died)


def _work(job: Job, threads: int, sender: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(threads)
    try:
        sender.send(carry_out(job))
    except KeyboardInterrupt:
        return


def _end_with_parent() -> None:
    """An orphan would keep its run locked against the sweep that resumes it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _codes(run: Run) -> Array | None:
    if not isinstance(run.model, InfersPolicies | EncodesFactors):
        return None
    codes = run.encode()
    return codes.mean[:, codes.active] if isinstance(codes, Factors) else codes.policy
