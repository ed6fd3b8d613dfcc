"""Discrete policies: what a model offers, and encoding with it."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

import numpy as np
from attrs import frozen

from seqdis.core.compute.deferred import torch
from seqdis.core.data.batch import Batch
from seqdis.core.data.description import DataDescription
from seqdis.core.data.screening import missing_shares, unsure_steps
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.inference.discovered import NOVEL_FROM, LabelsSteps
from seqdis.core.inference.model_labeller import ModelLabeller
from seqdis.core.inference.pieces import overlapping_batches
from seqdis.core.inference.policy_names import name_column
from seqdis.core.inference.segments import SegmentsPolicies
from seqdis.core.inference.styles import style_arrays, style_columns

# A novel step keeps this share of its probabilities, so that the likeliest policy still shows.
_KEPT_IF_NOVEL = 1e-3


@runtime_checkable
class InfersPolicies(Protocol):
    """Tells which of K policies a sequence follows."""

    policies: int

    def policy_costs(self, batch: Batch) -> torch.Tensor:
        """Return (B, T, K): the nats that each step costs under each policy. 0 for padding."""
        ...

    def policy_posterior(self, batch: Batch) -> torch.Tensor:
        """Return (B, K): the probability that a whole sequence follows each policy."""
        ...


@frozen(kw_only=True, eq=False)
class Policies:
    """The policy of each of N sequences, in input order.

    Attributes:
        ids: (N,) the user's names for the sequences.
        probability: (N, K), each row summing to 1.
        mean: (N, Z) with `log_std`, the style of its bouts on average, if the model has styles.
        names: What the policies are called, if they have names.
    """

    ids: Array
    probability: Array
    mean: Array | None = None
    log_std: Array | None = None
    names: tuple[str, ...] = ()

    @property
    def policy(self) -> Array:
        """(N,) the likeliest policy."""
        return self.probability.argmax(1)

    def arrays_by_name(self) -> dict[str, Array]:
        style = style_arrays(self.mean, self.log_std)
        return {"policy": self.policy, "probability": self.probability} | style

    def columns(self) -> dict[str, Array]:
        by_policy = {f"p_{index}": column for index, column in enumerate(self.probability.T)}
        first = {"sequence": self.ids, "policy": self.policy} | name_column(self.names, self.policy)
        return first | by_policy | style_columns(self.mean)


def encode(
    labeller: LabelsSteps,
    sequences: Sequences,
    description: DataDescription,
    names: tuple[str, ...],
) -> Policies:
    """A sequence with gaps, or in pieces, gets the mean of their probabilities over its steps.

    In one that has no sure step, all policies are equally probable.
    """
    total, steps = np.zeros((len(sequences), labeller.policies)), np.zeros((len(sequences), 1))
    style = np.zeros((len(sequences), 2, len(labeller.style_names)))
    for span, batches in overlapping_batches(sequences, description, labeller.policies):
        for batch, places in batches:
            seen = (places >= 0) * (batch.present + 1e-9)
            weights = seen.sum(1, keepdims=True)
            owners = sequences.owners(span.start + places.max(1))
            # The margins of a piece must not count.
            if isinstance(labeller, ModelLabeller) and not (
                isinstance(labeller.model, SegmentsPolicies) and (places < 0).any()
            ):
                own = weights * labeller.posterior(batch)
            else:
                found = labeller.label(batch, styles=True)
                trust = seen * np.where(found.novelty > NOVEL_FROM, _KEPT_IF_NOVEL, 1)
                own = np.einsum("bt,btk->bk", trust, found.probability)
                own += (weights - trust.sum(1, keepdims=True)) / labeller.policies
                np.add.at(style, owners, np.einsum("bt,btmz->bmz", seen, found.style))
            np.add.at(total, owners, own)
            np.add.at(steps, owners, weights)
    probability = (total / steps).astype(np.float32)
    ranges = description.ranges
    unsure = unsure_steps(sequences, ranges, missing_shares(sequences, ranges))
    unknown = np.logical_and.reduceat(unsure, sequences.starts)
    probability[unknown], style[unknown] = 1 / labeller.policies, 0
    mean, log_std = (style.swapaxes(0, 1) / steps).astype(np.float32) if style.size else (None,) * 2
    return Policies(
        ids=sequences.ids, probability=probability, mean=mean, log_std=log_std, names=names
    )
