"""Sequences as a model's code holds them."""

from typing import Protocol, runtime_checkable

import numpy as np
import torch
from attrs import evolve
from torch import Tensor

from seqdis.core.data.batch import Batch
from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Sequences
from seqdis.core.data.windows import whole_batches
from seqdis.core.inference.factors import EncodesFactors, coded_part
from seqdis.core.inference.pieces import pieces_in_memory


@runtime_checkable
class Reconstructs(Protocol):
    """Has a code, other than factors, that it can decode."""

    def reconstruct(self, batch: Batch) -> Tensor:
        """Return (B, T, ...), like the batch's values."""
        ...


@torch.no_grad()
def reconstruct(
    model: EncodesFactors | Reconstructs,
    sequences: Sequences,
    description: DataDescription,
    device: torch.device,
) -> Sequences:
    """Decode each sequence from its mean code."""

    def decode(batch: Batch) -> Tensor:
        if isinstance(model, Reconstructs):
            return model.reconstruct(batch)
        return model.decode_factors(model.encode_factors(batch).mean, batch.values.shape[1])

    if isinstance(model, Reconstructs):
        part = pieces_in_memory(sequences)
    else:
        part = coded_part(model, sequences)
    values = np.empty(sequences.values.shape, sequences.values.dtype)
    for indices, batch in whole_batches(part, description, device):
        restored = description.restore(decode(batch).flatten(0, 1), like=values)
        values[part.only(indices).rows] = restored
    return evolve(sequences, values=values, labels=None)
