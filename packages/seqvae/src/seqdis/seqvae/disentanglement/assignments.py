"""Scores of anybody's policy assignments."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

from seqdis.core import Findings, InputError
from seqdis.seqvae.disentanglement.labels import known_factors
from seqdis.seqvae.metrics.matching import Matching

_MOST_CLASSES = 1000


def score_policies(policy: ArrayLike, labels: ArrayLike) -> Findings:
    """Score (N,) assignments against (N,) classes, after the best one-to-one matching."""
    assigned, known = np.asarray(policy), np.asarray(labels)
    if assigned.ndim != 1 or known.shape not in (assigned.shape, (*assigned.shape, 1)):
        raise InputError(f"policy {assigned.shape} and labels {known.shape} must both be (N,).")
    if not len(assigned) or not (classes := known_factors(known)[0]).varies:
        raise InputError("The labels do not vary, so there is nothing to score against.")
    distinct, found = np.unique(assigned[classes.rows], return_inverse=True)
    if classes.values is not None or max(len(distinct), classes.levels.max()) > _MOST_CLASSES:
        raise InputError(f"policy and labels must be categories, at most {_MOST_CLASSES} of each.")
    paired = Matching.of(classes.levels, found, len(distinct))
    return Findings(
        metrics={
            "policy_accuracy": float(paired.hits.sum() / len(found)),
            "policy_nmi": float(normalized_mutual_info_score(classes.levels, found)),
            "policy_ami": float(adjusted_mutual_info_score(classes.levels, found)),
        },
        details={"confusion": paired.confusion.tolist()},
    )
