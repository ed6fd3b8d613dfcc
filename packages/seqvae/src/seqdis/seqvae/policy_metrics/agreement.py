"""Policies against labels."""

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from seqdis.core import Evaluation, Findings, Sequences
from seqdis.seqvae.policy_metrics.common import Matching, has_classes, matching, segmentation


def measure(evaluation: Evaluation) -> Findings:
    sequences = evaluation.sequences
    if paired := evaluation.shared(matching):
        return _agreement(paired, sequences, "sequences")
    labels = sequences.step_labels
    if labels is None or (segments := evaluation.shared(segmentation)) is None:
        return Findings()
    known = labels != ""
    if not has_classes(labels[known]):
        return Findings()
    paired = Matching.of(labels[known], segments.policy[known], segments.probability.shape[1])
    seen = "The policies were found in the whole of the one recording, these steps included."
    return _agreement(paired, sequences, "labelled steps") | Findings(
        summary=(seen,) * evaluation.seen
    )


def _agreement(paired: Matching, sequences: Sequences, unit: str) -> Findings:
    counts = paired.confusion
    labels, policy = (index.ravel().repeat(counts.ravel()) for index in np.indices(counts.shape))
    accuracy = float(paired.hits.sum() / counts.sum())
    names = [_name(label, sequences) for label in paired.classes.tolist()]
    named = sorted((k, names[index]) for index, k in paired.policy_of.items() if counts[index, k])
    return Findings(
        metrics={
            "policy_accuracy": accuracy,
            "policy_nmi": float(normalized_mutual_info_score(labels, policy)),
            "policy_recall_by_label": (paired.hits / counts.sum(1)).tolist(),
        },
        summary=(
            f"They match the labels, which training never saw, in {accuracy:.1%} of the {unit}: "
            + ", ".join(f"{k} is {name}" for k, name in named)
            + ".",
        ),
        details={
            "labels": names,
            "confusion": counts.tolist(),
            "label_of_policy": {str(k): name for k, name in named},
        },
    )


def _name(label: object, sequences: Sequences) -> str:
    if isinstance(label, int) and 0 <= label < len(sequences.class_names):
        return sequences.class_names[label]
    return label if isinstance(label, str) else f"label {label}"
