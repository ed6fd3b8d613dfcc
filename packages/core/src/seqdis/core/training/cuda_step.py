"""The fast step on a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from seqdis.core.training.step import Step

_STEPS_BEFORE_CAPTURE = 3


class GraphedStep(Step):
    """Records the whole step, batch included, as one CUDA graph, and replays it."""

    _eager_steps = 0
    _recording: tuple[torch.cuda.CUDAGraph, dict[str, Tensor]] | None = None

    def _run(self) -> dict[str, Tensor]:
        with torch.cuda.device(self.device):
            if self._eager_steps < _STEPS_BEFORE_CAPTURE:
                self._eager_steps += 1
                with _side_stream():
                    return super()._run()
            if self._recording is None:
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph, stream=torch.cuda.Stream()):
                    self._recording = graph, super()._run()
            graph, outputs = self._recording
            graph.replay()
            return outputs


@contextmanager
def _side_stream() -> Iterator[None]:
    """Lazy set-up must happen before a capture, and off the default stream."""
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    side.wait_stream(main)
    with torch.cuda.stream(side):
        yield
    main.wait_stream(side)
