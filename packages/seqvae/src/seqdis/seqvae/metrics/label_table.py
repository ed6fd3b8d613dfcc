"""The contingency table of labels and policies."""

from typing import Any, Self

import numpy as np
from attrs import asdict, frozen

from seqdis.core import Findings, Sequences
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Segments
from seqdis.seqvae.metrics.matching import class_labels, has_classes

HEADING = "The commonest labels of each policy"
_NO_LABEL = "no label"
_MAX_LISTED = 3
_MIN_LISTED = 0.1
# Of the share of all steps that have a label, for a user may have labelled very few.
_MIN_TO_NAME = 0.25


@frozen(kw_only=True)
class LabelTable:
    """Steps by label and policy.

    Attributes:
        of: The data that was counted, in words.
        counts: (labels, policies).
        steps: (policies,) with a label or without.
    """

    of: str
    labels: list[str]
    counts: list[list[int]]
    steps: list[int]

    @classmethod
    def counted(
        cls, sequences: Sequences, segments: Segments, of: str, taught: Array | None = None
    ) -> Self | None:
        """Return None if the data has no classes to count. `taught` (S,) steps do not count."""
        if (found := labels_by_step(sequences)) is None:
            return None
        labels, index = found
        policies, kept = segments.policies, segments.in_bout
        if taught is not None and taught.any():
            kept, of = kept & ~taught, f"{of}, less the examples"
        cells = (index[kept] + 1) * policies + segments.policy[kept]
        counts = np.bincount(cells, minlength=(len(labels) + 1) * policies).reshape(-1, policies)
        return cls(of=of, labels=labels, counts=counts[1:].tolist(), steps=counts.sum(0).tolist())

    @classmethod
    def stored(cls, findings: Findings) -> Self | None:
        content = findings.details.get("label_table")
        return cls(**content) if content else None

    def commonest(self, policy: int) -> str:
        """Say which labels a policy's steps have, as "walk 62%, no label 30%"."""
        if not (steps := self.steps[policy]):
            return "no steps"
        counts = [row[policy] for row in self.counts]
        pairs = [*zip(self.labels, counts, strict=True), (_NO_LABEL, steps - sum(counts))]
        listed = [
            f"{label} {percent(count / steps)}"
            for label, count in sorted(pairs, key=lambda pair: -pair[1])
            if count >= _MIN_LISTED * steps or count == max(counts) > 0
        ]
        return ", ".join(listed[:_MAX_LISTED])

    def leading(self) -> dict[int, tuple[str, float]]:
        """Return the label that fits each policy best, and its share of the labelled steps there.

        Of the labels that are common in a policy, that is the one with the highest F1. So a
        policy that holds all of a rare label is not named after a background such as "other".
        """
        counts = np.array(self.counts)
        shares = counts / np.maximum(counts.sum(0), 1)
        f1 = 2 * counts / np.maximum(counts.sum(0) + counts.sum(1, keepdims=True), 1)
        best = np.where(shares >= shares.max(0) / 2, f1, -1).argmax(0)
        least = _MIN_TO_NAME * counts.sum() / max(sum(self.steps), 1)
        return {
            policy: (self.labels[label], float(shares[label, policy]))
            for policy, label in enumerate(best.tolist())
            if counts[:, policy].max() > least * self.steps[policy]
        }

    def details(self) -> dict[str, Any]:
        named = {str(policy): label for policy, (label, _) in self.leading().items()}
        return {"label_table": asdict(self), "label_of_policy": named}

    def sentence(self) -> str:
        rows = (f"\n{k:>4}  {self.commonest(k)}" for k, steps in enumerate(self.steps) if steps)
        return f"{HEADING}, by steps of {self.of}:{''.join(rows)}"


def unscored(findings: Findings, table: LabelTable) -> list[str]:
    """Return the labels that took no part in `policy_accuracy`."""
    return [label for label in table.labels if label not in findings.details.get("labels", ())]


def labels_by_step(sequences: Sequences) -> tuple[list[str], Array] | None:
    """Return the classes, and (S,) the index of each step's, or −1."""
    if (whole := class_labels(sequences)) is not None:
        classes, index = np.unique(whole, return_inverse=True)
        index = index.repeat(sequences.lengths)
    elif (labels := sequences.step_labels) is not None:
        # Sorting one label for each stretch is far quicker than sorting one for each step.
        firsts = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])
        classes, index = np.unique(np.r_[[""], labels[firsts]], return_inverse=True)
        classes, index = classes[1:], (index[1:] - 1).repeat(np.diff(firsts, append=len(labels)))
        if not has_classes(classes):
            return None
    else:
        return None
    return [label_name(label, sequences) for label in classes.tolist()], index


def label_name(label: object, sequences: Sequences) -> str:
    if isinstance(label, int) and 0 <= label < len(sequences.class_names):
        return sequences.class_names[label]
    return label if isinstance(label, str) else f"label {label}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
