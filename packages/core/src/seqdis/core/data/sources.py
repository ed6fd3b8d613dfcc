"""Batch sources that cache per-step pseudo-labels, or features, of whole stretches."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from attrs import evolve
from torch import Tensor

from seqdis.core.data.batch import Batch, BatchSource, sample_share
from seqdis.core.data.sequences import Array
from seqdis.core.data.whole_sequences import VALUES_AT_ONCE, WholeSequences
from seqdis.core.data.windows import Windows, whole_batches

# The first row, the stop and the policy of the bouts that examples name, in the order of rows.
Given = Sequence[Sequence[int]]


class Marked:
    """A `BatchSource` whose batches carry `marks`.

    Fixed data is marked once, in whole stretches. A stream has to be marked batch by batch.
    """

    def __init__(
        self, source: BatchSource, mark: Callable[[Batch], Tensor], given: Given = ()
    ) -> None:
        self._source = source
        self._mark = _looked_up(source, mark, given) if isinstance(source, Windows) else mark
        self.streamed = source.streamed if isinstance(source, Windows) else True

    def sample(self, size: int, length: int) -> Batch:
        return self._marked(self._source.sample(size, length))

    def sample_share(self, size: int, length: int) -> Batch:
        return self._marked(sample_share(self._source, size, length))

    def _marked(self, batch: Batch) -> Batch:
        return evolve(batch, marks=self._mark(batch))


def _with_given(batch: Batch, starts: Array, given: Given) -> Batch:
    """Mark stretches that begin at these rows with the given policies, and with −1 elsewhere."""
    if not given:
        return batch
    first, stop, policy = np.asarray(given).T
    rows = starts[:, None] + np.arange(batch.times.shape[1])
    bout = np.searchsorted(first, rows, side="right") - 1
    marks = np.where((bout >= 0) & (rows < stop[bout]), policy[bout], -1)
    return evolve(batch, marks=torch.from_numpy(marks).to(batch.times.device))


def _looked_up(
    windows: Windows, mark: Callable[[Batch], Tensor], given: Given
) -> Callable[[Batch], Tensor]:
    by_piece: dict[int, Tensor] = {}
    pieces = windows.part.in_pieces(VALUES_AT_ONCE)
    for indices, batch in whole_batches(pieces, windows.description, windows.device):
        marks = mark(_with_given(batch, pieces.starts[indices], given))
        by_piece.update(zip(indices.tolist(), marks, strict=True))
    table = torch.cat([by_piece[index] for index in range(len(pieces))])
    lengths = torch.as_tensor(windows.part.lengths, device=windows.device)[:, None]
    starts = lengths.cumsum(0) - lengths
    return lambda batch: table[starts[batch.ids] + batch.times.minimum(lengths[batch.ids] - 1)]


class Derived:
    """A `BatchSource` over the result of `derive`, which runs once on each whole stretch.

    Args:
        most_steps: Of more data than this, an even sample is taken.
    """

    streamed = False

    def __init__(
        self,
        whole: WholeSequences,
        derive: Callable[[Batch], Batch],
        most_steps: int,
        given: Given = (),
    ) -> None:
        with torch.no_grad():
            batches = [
                derive(_with_given(batch, whole.first_rows(batch), given))
                for batch in whole.stretches(most_steps)
            ]
        self._values = torch.cat([batch.values.flatten(0, 1) for batch in batches])
        self._mask = torch.cat([batch.mask.flatten(0, 1) for batch in batches])
        marks = [batch.marks.flatten() for batch in batches if batch.marks is not None]
        self._marks = torch.cat(marks) if marks else None
        self._lengths = torch.cat([batch.lengths for batch in batches])
        self._starts = self._lengths.cumsum(0) - self._lengths

    def __len__(self) -> int:
        """The steps that were derived, which may be none."""
        return len(self._values)

    def sample(self, size: int, length: int) -> Batch:
        """Draw a stretch by its number of steps, and then a window of it, padded if need be."""
        device = self._lengths.device
        draws = torch.randint(2**62, (2, size), device=device)
        ids = torch.searchsorted(self._starts, draws[0] % len(self._values), right=True) - 1
        lengths = self._lengths[ids]
        first = draws[1] % (lengths - length + 1).clamp(min=1)
        times = first[:, None] + torch.arange(length, device=device)
        inside = times < lengths[:, None]
        rows = self._starts[ids, None] + times.minimum(lengths[:, None] - 1)
        mask = self._mask[rows] & inside.view(size, length, *[1] * (self._mask.ndim - 1))
        return Batch(
            values=self._values[rows].masked_fill(~mask, 0),
            mask=mask,
            lengths=inside.sum(1),
            ids=ids,
            times=times,
            marks=None if self._marks is None else self._marks[rows],
        )
