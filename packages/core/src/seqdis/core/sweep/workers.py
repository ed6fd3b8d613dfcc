"""Scheduling a sweep's runs: in this process, on CUDA streams, in a process pool or on ranks."""

from __future__ import annotations

import multiprocessing
import os
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from itertools import cycle, islice
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from seqdis.core.compute import ranks
from seqdis.core.compute.deferred import torch
from seqdis.core.registry.registry import Registry
from seqdis.core.sweep.jobs import Job, Outcome, run_job
from seqdis.core.sweep.streams import on_streams

# Each process keeps a context of its own on the card, and they only take turns on it.
_PROCESSES_ON_A_CARD = 4
_STREAMS_ON_A_CARD = 10


def outcomes_of(
    jobs: Sequence[Job],
    at_once: int | None,
    cards: Sequence[int],
    registry: Registry,
    progress: Callable[[Path, str | None, int], None] | None,
) -> dict[Job, Outcome]:
    """Carry out every job, on the GPUs in `cards` if there are any."""
    count, own = ranks.count(), jobs[ranks.rank() :: ranks.count()]
    at_once = 1 if count > 1 else min(at_once or _usual(len(cards)), len(jobs))
    if at_once == 1:
        coming = ((job, run_job(job, registry)) for job in own)
    elif len(cards) == 1:
        coming = on_streams(own, at_once, cards[0], registry)
    else:
        coming = _in_processes(own, at_once, cards)
    outcomes = {}
    with ranks.alone(), closing(coming):
        for job, outcome in coming:
            outcomes[job] = outcome
            if progress:
                progress(job.path, outcome.error, len(own) - len(outcomes))
    if count == 1:
        return outcomes
    serialised = {job: outcome.as_json() for job, outcome in outcomes.items()}
    return {
        job: Outcome.from_json(ranks.share(serialised.get(job), index % count))
        for index, job in enumerate(jobs)
    }


def _usual(cards: int) -> int:
    if cards == 1:
        return _STREAMS_ON_A_CARD
    threads = torch.get_num_threads()
    return min(threads, _PROCESSES_ON_A_CARD * cards or threads)


class _Worker:
    """A process that takes one job after another, so that torch is imported once."""

    def __init__(self, threads: int, card: int | None) -> None:
        self.card = card
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(threads, card, theirs))
        self.process.start()
        theirs.close()

    def give(self, job: Job) -> None:
        self.job = job
        # If it has died, `outcome` says so.
        with suppress(OSError):
            self.pipe.send(job)

    def outcome(self) -> Outcome:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
        status = self.process.exitcode
        return Outcome(
            error=f"Its process ended with status {status}. If memory ran out, lower --jobs."
        )

    def stop(self) -> None:
        self.process.terminate()
        self.process.join()
        self.pipe.close()


def _in_processes(
    jobs: Sequence[Job], at_once: int, cards: Sequence[int]
) -> Generator[tuple[Job, Outcome], None, None]:
    """Yield outcomes as they come. A worker that dies costs only its run, and is replaced."""
    threads = max(1, torch.get_num_threads() // at_once)
    workers = [_Worker(threads, card) for card in islice(cycle(cards or [None]), at_once)]
    waiting, idle = list(jobs), list(workers)
    busy: dict[Any, _Worker] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                if not (worker := idle.pop()).process.is_alive():
                    workers.append(worker := _Worker(threads, worker.card))
                worker.give(waiting.pop(0))
                busy[worker.pipe] = worker
            for pipe in wait(list(busy)):
                idle.append(worker := busy.pop(pipe))
                yield worker.job, worker.outcome()
    finally:
        for worker in workers:
            worker.stop()


def _work(threads: int, card: int | None, pipe: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(threads)
    if card is not None:
        torch.cuda.set_device(card)
    with suppress(KeyboardInterrupt, EOFError):
        while True:
            pipe.send(run_job(pipe.recv()))


def _end_with_parent() -> None:
    """An orphan would keep its run locked against the sweep that resumes it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
