"""Several small runs on one GPU, each on a CUDA stream, scheduled round-robin.

Processes only take turns on a card, while the streams of one process run side by side. So each run
has a stream, and a thread that queues some steps on it and then makes way for the next run. As one
thread runs at a time, each run can have torch's global generators to itself.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Sequence
from contextvars import copy_context
from threading import Semaphore, Thread

from seqdis.core.compute.deferred import torch
from seqdis.core.registry.registry import Registry
from seqdis.core.sweep.jobs import Job, Outcome, run_job
from seqdis.core.training.progress import Progress

# torch has so many streams for a card, and then hands out the same ones again.
_MAX_AT_ONCE = 32
_STEPS_IN_A_TURN = 25


class _StreamedRun:
    """A run in a thread of its own, which advances only during `take`."""

    def __init__(self, job: Job, registry: Registry, stream: torch.cuda.Stream) -> None:
        self.job, self.stream = job, stream
        self.outcome: Outcome | None = None
        self._generator = torch.cuda.default_generators[stream.device.index]
        self._random = torch.get_rng_state(), self._generator.clone_state()
        self._go, self._paused, self._stopping = Semaphore(0), Semaphore(0), False
        self._thread = Thread(target=copy_context().run, args=(self._work, registry), daemon=True)
        self._thread.start()

    def take(self) -> None:
        self._go.release()
        self._paused.acquire()

    def stop(self) -> None:
        self._stopping = True
        self._go.release()
        self._thread.join()

    def _work(self, registry: Registry) -> None:
        try:
            self._wait()
            torch.cuda.set_stream(self.stream)
            self.outcome = run_job(self.job, registry, self._after_step)
        except BaseException as error:
            self.outcome = Outcome(error=repr(error))
        self._swap_generators()
        self._paused.release()

    def _after_step(self, progress: Progress) -> None:
        # Just before a step that logs, for reading its loss waits for all the queued steps.
        if (progress.step + 1) % _STEPS_IN_A_TURN == 0:
            self._swap_generators()
            self._paused.release()
            self._wait()

    def _wait(self) -> None:
        self._go.acquire()
        self._swap_generators()
        if self._stopping:
            raise KeyboardInterrupt

    def _swap_generators(self) -> None:
        on_cpu, on_gpu = self._random
        self._random = torch.get_rng_state(), self._generator.graphsafe_get_state()
        torch.set_rng_state(on_cpu)
        self._generator.graphsafe_set_state(on_gpu)


def on_streams(
    jobs: Sequence[Job], at_once: int, card: int, registry: Registry
) -> Generator[tuple[Job, Outcome], None, None]:
    """Yield outcomes as they come. A run that ends leaves its stream to one that waits."""
    waiting, running = deque(jobs), deque[_StreamedRun]()
    streams = [torch.cuda.Stream(card) for _ in range(min(at_once, _MAX_AT_ONCE))]
    try:
        while waiting or running:
            if waiting and streams:
                running.appendleft(_StreamedRun(waiting.popleft(), registry, streams.pop()))
            (run := running[0]).take()
            running.rotate(-1)
            if run.outcome:
                streams.append(running.pop().stream)
                yield run.job, run.outcome
    finally:
        for run in running:
            run.stop()
