"""Accuracy and NMI of the policies against labels, after Hungarian matching."""

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from seqdis.core import Evaluation, Findings, Sequences
from seqdis.seqvae.metrics.label_table import LabelTable, label_name, unscored
from seqdis.seqvae.metrics.matching import Matching, matching, segmentation


def measure(evaluation: Evaluation) -> Findings:
    sequences, segments = evaluation.sequences, evaluation.shared(segmentation)
    table = LabelTable.counted(sequences, segments, "the scored data") if segments else None
    if paired := evaluation.shared(matching):
        names = [label_name(label, sequences) for label in paired.classes.tolist()]
        counts, totals = paired.confusion.tolist(), paired.confusion.sum(0).tolist()
        # A model that cannot segment gives a policy to whole sequences only.
        table = table or LabelTable(
            of="the scored data, one for each sequence", labels=names, counts=counts, steps=totals
        )
        return _agreement(paired, sequences, "sequences") | Findings(details=table.details())
    labels = sequences.step_labels
    if labels is None or segments is None or table is None:
        return Findings()
    known = labels != ""
    paired = Matching.of(labels[known], segments.policy[known], segments.policies)
    details = table.details() | {"scored_steps_were_seen": evaluation.seen}
    return _agreement(paired, sequences, "labelled steps") | Findings(details=details)


def describe(found: Findings) -> Findings:
    summary, details = [], found.details
    if "policy_accuracy" in found.metrics:
        summary.append(
            f"They match the labels, which training never saw, in "
            f"{found.metrics['policy_accuracy']:.1%} of the {np.sum(details['confusion']):,} "
            f"{details['scored_unit']} that were scored, if each label gets one policy."
        )
    if details.get("scored_steps_were_seen"):
        summary.append(
            "The policies were found in the whole of the one recording, these steps included."
        )
    if table := LabelTable.stored(found):
        summary.append(table.sentence())
        if lacking := unscored(found, table):
            summary.append(f"Never scored, for the held-out data lacks them: {', '.join(lacking)}.")
    if details.get("counts_of_all_data"):
        summary.append("The metrics are of the held-out data alone.")
    return Findings(summary=tuple(summary))


def _agreement(paired: Matching, sequences: Sequences, unit: str) -> Findings:
    counts = paired.confusion
    labels, policy = (index.ravel().repeat(counts.ravel()) for index in np.indices(counts.shape))
    accuracy = float(paired.hits.sum() / counts.sum())
    return Findings(
        metrics={
            "policy_accuracy": accuracy,
            "policy_nmi": float(normalized_mutual_info_score(labels, policy)),
            "policy_recall_by_label": (paired.hits / counts.sum(1)).tolist(),
        },
        details={
            "labels": [label_name(label, sequences) for label in paired.classes.tolist()],
            "confusion": counts.tolist(),
            "scored_unit": unit,
        },
    )
