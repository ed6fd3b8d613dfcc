"""Continuous factors: what a model offers, and encoding, reconstructing and traversing with it."""

from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.core.batch import Batch
from seqdis.core.blocks import Gaussian
from seqdis.core.sequences import Array, Sequences
from seqdis.core.windows import whole_batches

if TYPE_CHECKING:
    from seqdis.core.run import Run


@runtime_checkable
class EncodesFactors(Protocol):
    """Sums a sequence up in Z numbers."""

    def encode_factors(self, batch: Batch) -> Gaussian:
        """Return the posterior of each sequence, (B, Z)."""
        ...

    def decode_factors(self, factors: Tensor, length: int) -> Tensor:
        """Map (B, Z) to the expected sequences, (B, length, ...)."""
        ...


@frozen(kw_only=True, eq=False)
class Factors:
    """The posterior over Z factors of each of N sequences, in input order."""

    ids: Array
    mean: Array
    log_std: Array

    def arrays_by_name(self) -> dict[str, Array]:
        return {"mean": self.mean, "log_std": self.log_std}

    def columns(self) -> dict[str, Array]:
        return {"sequence": self.ids, **{f"z_{i}": column for i, column in enumerate(self.mean.T)}}


@torch.no_grad()
def encode(run: "Run", model: EncodesFactors, sequences: Sequences) -> Factors:
    """Return the factors of each sequence."""
    order, posteriors = [], []
    for indices, batch in whole_batches(sequences, run.description, run.device):
        order.append(indices)
        posteriors.append(torch.stack(model.encode_factors(batch)))
    mean, log_std = torch.cat(posteriors, 1).numpy(force=True)[:, np.concatenate(order).argsort()]
    return Factors(ids=sequences.ids, mean=mean, log_std=log_std)


@torch.no_grad()
def reconstruct(run: "Run", model: EncodesFactors, sequences: Sequences) -> Sequences:
    """Decode each sequence from its mean code."""
    values = np.empty_like(sequences.values)
    starts = sequences.starts
    for indices, batch in whole_batches(sequences, run.description, run.device):
        length = batch.values.shape[1]
        decoded = model.decode_factors(model.encode_factors(batch).mean, length)
        rows = (starts[indices, None] + np.arange(length)).ravel()
        values[rows] = run.description.restore(decoded.flatten(0, 1), like=values)
    return evolve(sequences, values=values, labels=None)
