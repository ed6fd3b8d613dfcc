"""Reading training data as whole stretches, for what no short window can show."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.core.data.batch import Batch, BatchSource, sample_share
from seqdis.core.data.description import DataDescription
from seqdis.core.data.part import Part
from seqdis.core.data.windows import Windows, whole_batches

_VALUES_AT_ONCE = 2**24
_FEWEST_PIECES = 64
# Of hundreds of pieces, some meet a state that comes once and fills 1% of the time.
_LONGEST_PIECE = 4096


@frozen(eq=False)
class Survey:
    """The data in which a model may look for policies."""

    _part: Part
    _description: DataDescription
    _device: torch.device

    @classmethod
    def of(cls, windows: Windows) -> Self:
        return cls(windows.part, windows.description, windows.device)

    def stretches(self, most_steps: int) -> Iterator[Batch]:
        """Yield unbroken stretches, none twice, drawn from all over if there are too many steps.

        `ids` is the sequence of each, and `times` says where in that sequence its steps stand.
        """
        pieces = self._part.in_pieces(_VALUES_AT_ONCE)
        if pieces.lengths.sum() > most_steps:
            pieces = pieces.chopped(min(most_steps // _FEWEST_PIECES, _LONGEST_PIECE))
            # An even spread could fall in step with an order in which the sequences were saved.
            order = np.random.default_rng(0).permutation(len(pieces))
            pieces = pieces.only(np.sort(order[pieces.lengths[order].cumsum() <= most_steps]))
        owners = torch.as_tensor(pieces.owners, device=self._device)
        firsts = pieces.starts - pieces.sequences.starts[pieces.owners]
        for indices, batch in whole_batches(pieces, self._description, self._device):
            first = torch.as_tensor(firsts[indices, None], device=self._device)
            yield evolve(batch, ids=owners[indices], times=batch.times + first)


class Marked:
    """A `BatchSource` whose batches carry `marks`.

    Fixed data is marked once, in whole stretches. A stream has to be marked batch by batch.
    """

    def __init__(self, source: BatchSource, mark: Callable[[Batch], Tensor]) -> None:
        self._source = source
        self._mark = _looked_up(source, mark) if isinstance(source, Windows) else mark
        self.streamed = source.streamed if isinstance(source, Windows) else True

    def sample(self, size: int, length: int) -> Batch:
        return self._marked(self._source.sample(size, length))

    def sample_share(self, size: int, length: int) -> Batch:
        return self._marked(sample_share(self._source, size, length))

    def _marked(self, batch: Batch) -> Batch:
        return evolve(batch, marks=self._mark(batch))


def _looked_up(windows: Windows, mark: Callable[[Batch], Tensor]) -> Callable[[Batch], Tensor]:
    by_piece: dict[int, Tensor] = {}
    pieces = windows.part.in_pieces(_VALUES_AT_ONCE)
    for indices, batch in whole_batches(pieces, windows.description, windows.device):
        by_piece.update(zip(indices.tolist(), mark(batch), strict=True))
    table = torch.cat([by_piece[index] for index in range(len(pieces))])
    lengths = torch.as_tensor(windows.part.lengths, device=windows.device)[:, None]
    starts = lengths.cumsum(0) - lengths
    return lambda batch: table[starts[batch.ids] + batch.times.minimum(lengths[batch.ids] - 1)]
