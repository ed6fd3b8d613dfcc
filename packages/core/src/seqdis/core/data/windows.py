"""Sampling batches of random windows, from the device or streamed from disk."""

from __future__ import annotations

from collections.abc import Iterator

from seqdis.core.compute import ranks
from seqdis.core.compute.deferred import torch
from seqdis.core.data.batch import Batch
from seqdis.core.data.description import DataDescription
from seqdis.core.data.on_disk import mapping_of, read_rows
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.stretches import surroundings_at, whole_stretches
from seqdis.core.data.whole_sequences import WholeSequences

# Data on disk that takes more is read batch by batch.
MAX_LOADED_BYTES = 2**28
_TIMES_MORE_ON_A_GPU = 8


class Windows:
    """A `BatchSource` over fixed stretches of sequences. One gather makes a batch.

    Args:
        labelled: Give each window the index of its label in `description.classes`.

    Attributes:
        part: The stretches. A batch's `ids` number these.
        streamed: Whether batches are read from disk, which a CUDA graph cannot replay.
    """

    def __init__(
        self,
        sequences: Sequences | Part,
        description: DataDescription,
        device: torch.device,
        *,
        labelled: bool = False,
    ) -> None:
        self.part = part = sequences if isinstance(sequences, Part) else Part.of(sequences)
        self.description, self.device = description, device
        values, starts = part.sequences.values, part.starts
        most = MAX_LOADED_BYTES * (_TIMES_MORE_ON_A_GPU if device.type == "cuda" else 1)
        self.streamed = mapping_of(values) is not None and part.nbytes > most
        self._senses = bool(description.body and description.body.senses)
        if self.streamed:
            self._on_disk = values
        else:
            self._steps = _loaded(part, description, device)
            self._around = self._surroundings(part.rows) if self._senses else None
            starts = part.lengths.cumsum() - part.lengths
        self._starts = torch.as_tensor(starts, device=device)
        self._lengths = torch.as_tensor(part.lengths, device=device)
        self._shortest = int(part.lengths.min())
        self._observed = description.kind == "video" or not (
            self.streamed or self._steps.isnan().any()
        )
        self._classes = None
        if labelled and (labels := part.sequences.class_labels()) is not None:
            classes = [description.classes.index(name) for name in labels[part.owners].astype(str)]
            self._classes = torch.tensor(classes, device=device)

    def sample(self, size: int, length: int) -> Batch:
        """Draw windows with equal chances. A stretch shorter than `length` is one, padded."""
        return self._draw(size, length, 0, 1)

    def sample_share(self, size: int, length: int) -> Batch:
        """Draw from every n-th window, so that n ranks train on different ones."""
        return self._draw(size, length, ranks.rank(), ranks.count())

    def _draw(self, size: int, length: int, first: int, stride: int) -> Batch:
        counts = (self._lengths - length + 1).clamp(min=1)
        ends = counts.cumsum(0)
        draws = torch.randint(2**62, (size,), device=ends.device)
        if stride > 1:
            own = ((ends[-1:] - first + stride - 1) // stride).clamp(min=1)
            draws = first + stride * (draws % own)
        draws = draws % ends[-1:]
        ids = torch.searchsorted(ends, draws, right=True)
        return self.cut(ids, draws - (ends - counts)[ids], length)

    def cut(self, ids: torch.Tensor, first: torch.Tensor, length: int) -> Batch:
        """Take `length` steps of the stretches `ids`, each from its step `first`.

        A window may pass the end of its stretch only if that is shorter than `length`.
        """
        times = first[:, None] + torch.arange(length, device=first.device)
        inside = times < self._lengths[ids, None]
        values = self._gather(rows := self._starts[ids, None] + times * inside)
        around = None
        if self._senses:
            around = self._surroundings(rows.numpy(force=True)) if self.streamed else self._around
            assert around is not None
            around = (around if self.streamed else around[rows]).where(inside[..., None], torch.nan)
        complete = self._observed and length <= self._shortest
        if values.ndim > 3:
            mask = inside[..., None, None, None]
        elif complete:
            mask = torch.ones(values.shape, dtype=torch.bool, device=values.device)
        else:
            mask = inside[..., None] & ~values.isnan()
        values = values if complete else values.masked_fill(~mask, 0)
        values = values / 255 if values.dtype == torch.uint8 else values
        return Batch(
            values=values,
            mask=mask,
            lengths=inside.sum(1),
            ids=ids,
            times=times,
            labels=None if self._classes is None else self._classes[ids],
            surroundings=around,
            complete=complete,
        )

    def whole(self) -> WholeSequences:
        return WholeSequences(self.part, self.description, self.device)

    def _surroundings(self, rows: Array) -> torch.Tensor:
        around = surroundings_at(rows, self.part.sequences, self.description)
        return torch.as_tensor(around, device=self.device)

    def _gather(self, rows: torch.Tensor) -> torch.Tensor:
        if not self.streamed and self._steps.ndim == 2:
            # Several times faster than indexing, which frames need to keep their memory layout.
            return self._steps.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        if not self.streamed:
            return self._steps[rows]
        steps = read_rows(self._on_disk, rows.flatten().numpy(force=True))
        stored = torch.as_tensor(self.description.store(steps), device=rows.device)
        return stored.unflatten(0, rows.shape)


def _loaded(part: Part, description: DataDescription, device: torch.device) -> torch.Tensor:
    steps, first = None, 0
    for values, _ in part.blocks():
        block = torch.from_numpy(description.store(values))
        if steps is None:
            shape = (int(part.lengths.sum()), *block.shape[1:])
            steps = torch.empty_strided(shape, block.stride(), dtype=block.dtype, device=device)
        steps[first : first + len(block)] = block
        first += len(block)
    assert steps is not None
    return steps


def whole_batches(
    sequences: Sequences | Part,
    description: DataDescription,
    device: torch.device,
    *,
    extra: int = 0,
) -> Iterator[tuple[Array, Batch]]:
    """Yield `whole_stretches` as batches."""
    for indices, stretches in whole_stretches(sequences, description, extra=extra):
        yield indices, Batch.from_stretches(stretches, device)
