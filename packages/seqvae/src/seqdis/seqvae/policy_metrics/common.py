"""Results that several metrics start from. Ask for them through `Evaluation.shared`."""

import math
from typing import Self

import numpy as np
from attrs import frozen
from scipy.optimize import linear_sum_assignment

from seqdis.core import Evaluation, InfersPolicies, Policies, RollsOut, Sequences
from seqdis.core.sequences import Array

CONTEXT = 4
HORIZON = 16
_MOST_CONTEXTS = 256
_MOST_CONTEXT_VALUES = 2**19
_MOST_CLASSES = 64


@frozen(kw_only=True, eq=False)
class Matching:
    """The one-to-one pairing of classes and policies that agrees most often.

    Attributes:
        classes: (C,) the distinct labels.
        confusion: (C, K) counts.
        policy_of: The policy for each index into `classes`. Classes beyond K have none.
    """

    classes: Array
    confusion: Array
    policy_of: dict[int, int]

    @classmethod
    def of(cls, labels: Array, policy: Array, policies: int) -> Self:
        classes, index = np.unique(labels, return_inverse=True)
        confusion = np.zeros((len(classes), policies), int)
        np.add.at(confusion, (index, policy), 1)
        rows, columns = linear_sum_assignment(confusion, maximize=True)
        pairs = dict(zip(rows.tolist(), columns.tolist(), strict=True))
        return cls(classes=classes, confusion=confusion, policy_of=pairs)

    @property
    def hits(self) -> Array:
        """(C,) how many of each class have its policy."""
        hits = np.zeros(len(self.classes), int)
        for index, policy in self.policy_of.items():
            hits[index] = self.confusion[index, policy]
        return hits


def assignments(evaluation: Evaluation) -> Policies | None:
    """The policy of each sequence, if the model has policies."""
    if not isinstance(evaluation.run.model, InfersPolicies):
        return None
    encoded = evaluation.run.encode(evaluation.sequences)
    return encoded if isinstance(encoded, Policies) else None


def class_labels(sequences: Sequences) -> Array | None:
    """The labels, if they are one column of at least two classes."""
    labels = sequences.labels
    if labels is None or labels.size != len(sequences):
        return None
    return labels.ravel() if 2 <= len(np.unique(labels)) <= _MOST_CLASSES else None


def matching(evaluation: Evaluation) -> Matching | None:
    """The pairing of labels and policies, if there are both."""
    found, labels = evaluation.shared(assignments), class_labels(evaluation.sequences)
    if found is None or labels is None:
        return None
    return Matching.of(labels, found.policy, found.probability.shape[1])


def openings(evaluation: Evaluation) -> Sequences | None:
    """The first steps of evenly spread sequences, all cut to one length, to generate from."""
    sequences = evaluation.sequences
    length = min(CONTEXT + HORIZON, int(np.median(sequences.lengths)))
    if not isinstance(evaluation.run.model, RollsOut) or length < 2:
        return None
    usable = np.flatnonzero(sequences.lengths >= length)
    count = min(_MOST_CONTEXTS, max(16, _MOST_CONTEXT_VALUES // sequences.values[0].size))
    spread = np.unique(np.linspace(0, len(usable) - 1, count).round().astype(int))
    return sequences.select(usable[spread], slice(length))


def context_length(clips: Sequences) -> int:
    """How many steps of the openings are given to the model."""
    return min(CONTEXT, int(clips.lengths[0]) - 1)


def mean_rollouts(evaluation: Evaluation) -> list[Sequences]:
    """The openings continued under each policy in turn, with no noise."""
    clips, model = evaluation.shared(openings), evaluation.run.model
    if clips is None or not isinstance(model, InfersPolicies):
        return []
    context = context_length(clips)
    return [
        evaluation.run.generate(clips, policy=k, length=HORIZON, context=context, temperature=0)
        for k in range(model.policies)
    ]


def in_model_units(evaluation: Evaluation, sequences: Sequences | Array) -> Array:
    """Return (N, T, ...) floats: video in [0, 1], series standardised."""
    values = np.asarray(sequences)
    description = evaluation.run.description
    if description.kind == "series":
        return (values - description.offset) / description.scale
    return values / np.float32(255) if values.dtype == np.uint8 else values.astype(np.float32)


def squared_error(a: Array, b: Array) -> float:
    """The mean over all observed values."""
    return float(np.nanmean(np.square(a - b)))


def psnr(error: float) -> float:
    """Decibels of a mean squared error, for values that span 1. A perfect match gives 100."""
    return -10 * math.log10(max(error, 1e-10))
