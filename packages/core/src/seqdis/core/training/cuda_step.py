"""The training step on a GPU, replayed as a CUDA graph."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import torch
from attrs import evolve
from torch import Tensor

from seqdis.core.data.batch import Batch, BatchSource
from seqdis.core.training.step import Step

_MAX_VALUES_AHEAD = 2**24
_STEPS_BEFORE_CAPTURE = 3
# A draw that goes through the host costs about the same for many batches as for one.
_BATCHES_AHEAD = 64
_SYNC = "called a synchronizing CUDA operation"
_NOTE = (
    "A step cannot be recorded as a CUDA graph, so training goes on eagerly, and more slowly. "
    "The usual cause is a model that reads a value back from the GPU, as .item() does."
)


class FixedBatch:
    """A static batch, for a source that cannot be captured. `refill` draws the next into it.

    Args:
        ahead: The most batches to draw in one call of the source.
    """

    def __init__(self, source: BatchSource, size: int, length: int, ahead: int = 1) -> None:
        self._source, self._size, self._length = source, size, length
        drawn = source.sample(size, length)
        copies = [tensor.clone() for tensor in drawn.tensors().values()]
        # One complete batch says nothing of the next.
        self.batch = evolve(drawn.with_tensors(copies), complete=False)
        self._ahead = max(1, min(ahead, _MAX_VALUES_AHEAD // drawn.values.numel()))
        self._coming = self._draws()

    def refill(self) -> None:
        for target, drawn in zip(self.batch.tensors().values(), next(self._coming), strict=True):
            target.copy_(drawn)

    def _draws(self) -> Iterator[tuple[Tensor, ...]]:
        while True:
            drawn = self._source.sample(self._ahead * self._size, self._length)
            parts = (tensor.split(self._size) for tensor in drawn.tensors().values())
            yield from zip(*parts, strict=True)


class GraphedStep(Step):
    """Records the whole step as one CUDA graph, and replays it if that works.

    The graph draws the batch too, unless the source is `streamed`.
    """

    _eager_steps = 0
    _recordable = True
    _recording: tuple[torch.cuda.CUDAGraph, dict[str, Tensor]] | None = None

    @cached_property
    def _fixed(self) -> FixedBatch | None:
        if not getattr(self.source, "streamed", False):
            return None
        return FixedBatch(self.source, self.stage.batch_size, self.stage.window, _BATCHES_AHEAD)

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        """A capture, and the lazy set-up before it, must stay off the default stream."""
        current = torch.cuda.current_stream()
        return torch.cuda.Stream() if current == torch.cuda.default_stream() else current

    def _sample(self) -> Batch:
        return self._fixed.batch if self._fixed else super()._sample()

    def _run(self) -> dict[str, Tensor]:
        with torch.cuda.device(self.device):
            if self._fixed:
                self._fixed.refill()
            if self._eager_steps < _STEPS_BEFORE_CAPTURE:
                return self._warm_up()
            if self._recordable and self._recording is None:
                self._record()
            if self._recording is None:
                return super()._run()
            graph, outputs = self._recording
            graph.replay()
            return outputs

    def _warm_up(self) -> dict[str, Tensor]:
        self._eager_steps += 1
        with _in_order_on(self._stream):
            if self._eager_steps < _STEPS_BEFORE_CAPTURE:
                return super()._run()
            # A failed capture is hard to undo, so the last eager step looks for its usual cause.
            with _syncs_as_warnings() as caught:
                outputs = super()._run()
        if any(_SYNC in str(warning.message) for warning in caught):
            self._stay_eager()
        return outputs

    def _record(self) -> None:
        """A capture runs no kernel, so one that fails has changed no weight."""
        generator = torch.cuda.default_generators[self.device.index]
        before, graph = generator.clone_state(), torch.cuda.CUDAGraph()
        try:
            # After a failure, torch leaves its own stream current, and the generator capturing.
            with (
                torch.cuda.stream(torch.cuda.current_stream()),
                _own_workspaces(),
                torch.cuda.graph(graph, stream=self._stream),
            ):
                outputs = super()._run()
        except RuntimeError:
            generator.graphsafe_set_state(before)
            self._stay_eager()
        else:
            self._recording = graph, outputs

    def _stay_eager(self) -> None:
        self._recordable = False
        warnings.warn(_NOTE, stacklevel=1)


@contextmanager
def _own_workspaces() -> Iterator[None]:
    """Have cuBLAS take its workspace from the graph's memory pool, as `torch.compile` does.

    Otherwise graphs would share it, and the end of one would free it under the others.
    """
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()


@contextmanager
def _in_order_on(side: torch.cuda.Stream) -> Iterator[None]:
    main = torch.cuda.current_stream()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        yield
    main.wait_stream(side)


@contextmanager
def _syncs_as_warnings() -> Iterator[list[warnings.WarningMessage]]:
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield caught
        finally:
            torch.cuda.set_sync_debug_mode(before)
