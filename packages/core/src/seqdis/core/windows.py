"""Cutting batches out of sequences that are kept on a device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from seqdis.core.batch import Batch
from seqdis.core.description import DataDescription
from seqdis.core.sequences import Array, Sequences

# Values in one batch of inference: 0.5M keeps a model's activations in cache.
_INFERENCE_VALUES = 2**19


class Windows:
    """A `BatchSource` over fixed sequences. One gather makes a batch."""

    def __init__(
        self, sequences: Sequences, description: DataDescription, device: torch.device
    ) -> None:
        self._steps = description.store(sequences.values).to(device)
        self._starts = torch.as_tensor(sequences.starts, device=device)
        self._lengths = torch.as_tensor(sequences.lengths, device=device)

    def sample(self, size: int, length: int) -> Batch:
        """Draw windows with equal chances. A sequence shorter than `length` is one, padded."""
        counts = (self._lengths - length + 1).clamp(min=1)
        ends = counts.cumsum(0)
        draws = torch.randint(2**62, (size,), device=ends.device) % ends[-1:]
        ids = torch.searchsorted(ends, draws, right=True)
        return self.cut(ids, draws - (ends - counts)[ids], length)

    def cut(self, ids: Tensor, first: Tensor, length: int) -> Batch:
        """Take `length` steps of the sequences `ids`, each from its step `first`."""
        times = first[:, None] + torch.arange(length, device=first.device)
        inside = times < self._lengths[ids, None]
        values = self._steps[self._starts[ids, None] + times * inside]
        if values.ndim == 3:
            mask = inside[..., None] & ~values.isnan()
        else:
            mask = inside[..., None, None, None]
        values = values.masked_fill(~mask, 0)
        values = values / 255 if values.dtype == torch.uint8 else values
        return Batch(values=values, mask=mask, lengths=inside.sum(1), ids=ids, times=times)


def whole_batches(
    sequences: Sequences, description: DataDescription, device: torch.device, *, extra: int = 0
) -> Iterator[tuple[Array, Batch]]:
    """Yield every sequence once, unpadded, in batches of one length, with their indices.

    `extra` is how many more steps the caller will make for each, which counts towards memory.
    """
    for length in np.unique(sequences.lengths).tolist():
        alike = np.flatnonzero(sequences.lengths == length)
        size = max(1, _INFERENCE_VALUES // ((length + extra) * sequences.values[0].size))
        for indices in np.split(alike, range(size, len(alike), size)):
            windows = Windows(sequences.select(indices), description, device)
            ids = torch.arange(len(indices), device=device)
            yield indices, windows.cut(ids, torch.zeros_like(ids), length)
