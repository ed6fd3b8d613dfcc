"""The policies of the scored data, and their Hungarian matching with its labels.

Several metrics start from these, so ask for them through `Evaluation.shared`.
"""

from typing import Self

import numpy as np
from attrs import evolve, frozen
from scipy.optimize import linear_sum_assignment

from seqdis.core import Evaluation, SegmentsPolicies, Sequences
from seqdis.core.data.description import MAX_CLASSES
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Segments
from seqdis.seqvae.metrics.discovery import finder_of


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


def segmentation(evaluation: Evaluation) -> Segments | None:
    """The policy of each of the model's steps, if it has policies."""
    if not evaluation.run.offers(SegmentsPolicies):
        return None
    return evaluation.run.segment(evolve(evaluation.sequences, covers=None))


def has_classes(labels: Array) -> bool:
    return 2 <= len(np.unique(labels)) <= MAX_CLASSES


def class_labels(sequences: Sequences) -> Array | None:
    """The labels, if they are one column of at least two classes."""
    labels = sequences.class_labels()
    return labels if labels is not None and has_classes(labels) else None


def matching(evaluation: Evaluation) -> Matching | None:
    """The pairing of the sequences' labels and policies, if there are both."""
    run, labels = evaluation.run, class_labels(evaluation.sequences)
    if labels is None or not run.policies:
        return None
    return Matching.of(labels, _policy_of_each_sequence(evaluation), run.policies)


def _policy_of_each_sequence(evaluation: Evaluation) -> Array:
    """What `encode` gives. Of discovered policies that is the mean of what `segment` gave."""
    segments = evaluation.shared(segmentation) if finder_of(evaluation) else None
    # `segment` wipes the probabilities of unsure steps, and `encode` does not.
    if segments is None or segments.unsure.any():
        return evaluation.run.encode(evaluation.sequences).arrays_by_name()["policy"]
    return np.add.reduceat(segments.probability, evaluation.sequences.starts, dtype=float).argmax(1)
