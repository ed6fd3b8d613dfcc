"""Discrete policies: what a model offers, and encoding with it."""

from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
import torch
from attrs import frozen
from torch import Tensor

from seqdis.core.data.batch import Batch
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.data.windows import whole_batches

if TYPE_CHECKING:
    from seqdis.core.run import Run


@runtime_checkable
class InfersPolicies(Protocol):
    """Tells which of K policies a sequence follows."""

    policies: int

    def policy_costs(self, batch: Batch) -> Tensor:
        """Return (B, T, K): the nats that each step costs under each policy. 0 for padding."""
        ...

    def policy_posterior(self, batch: Batch) -> Tensor:
        """Return (B, K): the probability that a whole sequence follows each policy."""
        ...


@runtime_checkable
class SegmentsPolicies(Protocol):
    """Tells which policy holds at each step."""

    def policy_path(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the likeliest path (B, T), and each step's probabilities (B, T, K)."""
        ...


@frozen(kw_only=True, eq=False)
class Policies:
    """The policy of each of N sequences, in input order.

    Attributes:
        ids: (N,) the user's names for the sequences.
        probability: (N, K), each row summing to 1.
    """

    ids: Array
    probability: Array

    @property
    def policy(self) -> Array:
        """(N,) the likeliest policy."""
        return self.probability.argmax(1)

    def arrays_by_name(self) -> dict[str, Array]:
        return {"policy": self.policy, "probability": self.probability}

    def columns(self) -> dict[str, Array]:
        by_policy = {f"p_{index}": column for index, column in enumerate(self.probability.T)}
        return {"sequence": self.ids, "policy": self.policy, **by_policy}


@torch.no_grad()
def encode(run: "Run", model: InfersPolicies, sequences: Sequences) -> Policies:
    """Return the policy of each sequence."""
    probability = np.empty((len(sequences), model.policies), np.float32)
    for indices, batch in whole_batches(sequences, run.description, run.device):
        probability[indices] = model.policy_posterior(batch).numpy(force=True)
    return Policies(ids=sequences.ids, probability=probability)
