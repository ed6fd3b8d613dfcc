"""Results that several metrics start from. Ask for them through `Evaluation.shared`."""

import math
from typing import Self

import numpy as np
from attrs import evolve, frozen
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from seqdis.core import Evaluation, InfersPolicies, RollsOut, SegmentsPolicies, Sequences
from seqdis.core.data.description import MOST_CLASSES
from seqdis.core.data.sequences import Array, count_within
from seqdis.core.inference.segments import Segments

HORIZON = 16
VIDEO_CONTEXT = 4
_CONTEXT = {"video": VIDEO_CONTEXT, "series": 8}
_MOST_CONTEXTS = 256
_MOST_CONTEXT_VALUES = 2**19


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


@frozen(kw_only=True, eq=False)
class Openings:
    """Equally long clips from all over the sequences, to generate from.

    Attributes:
        rows: (N, T) where each step stands in the sequences.
        context: How many steps of each are given to the model.
    """

    clips: Sequences
    rows: Array
    context: int


def segmentation(evaluation: Evaluation) -> Segments | None:
    """The policy of each of the model's steps, if it has policies."""
    if not isinstance(evaluation.run.model, SegmentsPolicies):
        return None
    return evaluation.run.segment(evolve(evaluation.sequences, covers=None))


def has_classes(labels: Array) -> bool:
    return 2 <= len(np.unique(labels)) <= MOST_CLASSES


def class_labels(sequences: Sequences) -> Array | None:
    """The labels, if they are one column of at least two classes."""
    labels = sequences.class_labels()
    return labels if labels is not None and has_classes(labels) else None


def matching(evaluation: Evaluation) -> Matching | None:
    """The pairing of the sequences' labels and policies, if there are both."""
    run, labels = evaluation.run, class_labels(evaluation.sequences)
    if labels is None or not isinstance(run.model, InfersPolicies):
        return None
    policy = run.encode(evaluation.sequences).arrays_by_name()["policy"]
    return Matching.of(labels, policy, run.model.policies)


def openings(evaluation: Evaluation) -> Openings | None:
    """Evenly spread clips, if the model can continue them."""
    sequences = evaluation.sequences
    context = _CONTEXT[sequences.kind]
    length = min(context + HORIZON, int(np.median(sequences.lengths)))
    if not isinstance(evaluation.run.model, RollsOut) or length < 2:
        return None
    count = min(_MOST_CONTEXTS, max(16, _MOST_CONTEXT_VALUES // sequences.values[0].size))
    clips, rows = cut_clips(sequences, length, count)
    return Openings(clips=clips, rows=rows, context=min(context, max(1, length // 2)))


def cut_clips(
    sequences: Sequences, length: int, most: int, among: Array | bool = True
) -> tuple[Sequences, Array]:
    """Return evenly spread clips that do not overlap, and their rows. `among` masks sequences."""
    fitting = sequences.lengths // length * among
    firsts = sequences.starts.repeat(fitting) + length * count_within(fitting)
    firsts = firsts[np.linspace(0, len(firsts) - 1, min(most, len(firsts))).round().astype(int)]
    rows = firsts[:, None] + np.arange(length)
    return sequences.take(rows.ravel(), np.full(len(rows), length), sequences.owners(firsts)), rows


def video_tensor(evaluation: Evaluation, clips: Sequences) -> Tensor:
    """Return (N, T, C, H, W) in [0, 1], on the run's device."""
    values = in_model_units(evaluation, clips)
    frames = evaluation.run.description.store(values.reshape(-1, *values.shape[2:]))
    return frames.unflatten(0, values.shape[:2]).to(evaluation.run.device)


def mean_rollouts(evaluation: Evaluation) -> list[Sequences]:
    """The openings continued under each policy in turn, with no noise."""
    run, opened = evaluation.run, evaluation.shared(openings)
    if opened is None or not isinstance(run.model, InfersPolicies):
        return []
    return [
        run.generate(opened.clips, policy=k, length=HORIZON, context=opened.context, temperature=0)
        for k in range(run.model.policies)
    ]


def in_model_units(evaluation: Evaluation, sequences: Sequences | Array) -> Array:
    """Return (N, T, ...) floats: video in [0, 1], series standardised."""
    description = evaluation.run.description
    values = np.asarray(
        description.fit(sequences) if isinstance(sequences, Sequences) else sequences
    )
    if description.kind == "series":
        return (values - description.offset) / description.scale
    return values / np.float32(255) if values.dtype == np.uint8 else values.astype(np.float32)


def squared_error(a: Array, b: Array) -> float:
    """The mean over all observed values."""
    return float(np.nanmean(np.square(a - b)))


def psnr(error: float) -> float:
    """Decibels of a mean squared error, for values that span 1. A perfect match gives 100."""
    return -10 * math.log10(max(error, 1e-10))
