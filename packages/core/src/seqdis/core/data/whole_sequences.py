"""Training data as whole sequences, and not as windows."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from seqdis.core.compute.deferred import torch
from seqdis.core.data.batch import Batch
from seqdis.core.data.description import DataDescription
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches, whole_stretches

VALUES_AT_ONCE = 2**24
_MIN_PIECES = 64
# Of hundreds of pieces, some meet a state that comes once and fills 1% of the time.
_LONGEST_PIECE = 4096


@frozen(eq=False)
class WholeSequences:
    """The data in which a model may look for policies."""

    _part: Part
    _description: DataDescription
    _device: torch.device | str = "cpu"

    def stretches(self, most_steps: int) -> Iterator[Batch]:
        """Yield unbroken stretches, none twice, drawn from all over if there are too many steps.

        `ids` is the sequence of each, and `times` says where in that sequence its steps stand.
        """
        return (Batch.from_stretches(own, self._device) for own in self.arrays(most_steps))

    def first_rows(self, batch: Batch) -> Array:
        """Return the row of the data at which each of its `stretches` begins."""
        ids, times = (each.numpy(force=True) for each in (batch.ids, batch.times))
        return self._part.sequences.starts.take(ids) + times[:, 0]

    def arrays(self, most_steps: int) -> Iterator[Stretches]:
        """Yield the same in NumPy."""
        pieces = self._part.in_pieces(VALUES_AT_ONCE)
        if pieces.lengths.sum() > most_steps:
            longest = min(most_steps // _MIN_PIECES, _LONGEST_PIECE)
            pieces = pieces.random_pieces(longest, most_steps)
        owners = pieces.owners
        firsts = pieces.starts - pieces.sequences.starts[owners]
        for indices, own in whole_stretches(pieces, self._description):
            yield evolve(own, ids=owners[indices], first=firsts[indices])
