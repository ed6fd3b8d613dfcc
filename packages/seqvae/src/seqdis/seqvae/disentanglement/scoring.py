"""Scores of any model's codes or policies against labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

from seqdis.core import Findings, InputError
from seqdis.core.data.sequences import Array
from seqdis.seqvae.disentanglement.labels import KnownFactor, known_factors
from seqdis.seqvae.disentanglement.mig import (
    MIN_INFORMATION,
    binned_information,
    describe_disentanglement,
    mean_gap,
    posterior_information,
)
from seqdis.seqvae.disentanglement.predictors import dci, sap
from seqdis.seqvae.metrics.matching import Matching

_MAX_LOG_STD = 50
_MAX_CLASSES = 1000


def score(
    mean: ArrayLike,
    labels: ArrayLike,
    log_std: ArrayLike | None = None,
    *,
    names: Sequence[str] = (),
) -> Findings:
    """Score codes (N, Z) against labels (N,) or (N, F), whose columns may have `names`.

    `mig` needs `log_std`, and is None without it. A label that is NaN or empty is missing.

    Raises:
        InputError: The shapes disagree, a code is not finite, or no factor varies.
    """
    centres = _checked("mean", mean)
    known = np.asarray(labels)
    if known.ndim not in (1, 2) or len(known) != len(centres) or not known.size:
        count = len(centres)
        raise InputError(f"labels has shape {known.shape}, not ({count},) or ({count}, F).")
    if names and len(names) != known[0].size:
        raise InputError(f"{len(names)} names do not fit {known[0].size} columns of labels.")
    columns = known_factors(known, names)
    factors = [factor for factor in columns if factor.varies]
    if not factors:
        raise InputError("No column of labels varies, so there is nothing to score against.")
    information = binned = binned_information(centres, factors)
    if log_std is not None:
        spreads = _checked("log_std", log_std)
        if spreads.shape != centres.shape:
            raise InputError(f"log_std has shape {spreads.shape}, but mean has {centres.shape}.")
        spreads = spreads.clip(-_MAX_LOG_STD, _MAX_LOG_STD)
        information = posterior_information(centres, spreads, factors)
    gaps = {
        "mig": None if log_std is None else mean_gap(information),
        "mig_binned": mean_gap(binned),
    }
    scores = {**gaps, **dci(centres, factors), "sap": sap(centres, factors)}
    constant = {"constant_factors": [each.name for each in columns if not each.varies]}
    found = Findings(metrics=scores, details=constant) | _assignment(information, factors)
    return found.with_descriptions(describe_disentanglement(found))


def _assignment(information: Array, factors: Sequence[KnownFactor]) -> Findings:
    """Find each factor's most informative latent. `packed` says that it is the same for all."""
    best, found = information.argmax(1), information.max(1) >= MIN_INFORMATION
    return Findings(
        metrics={"separate_factors": int(np.sum(np.bincount(best[found]) == 1))},
        details={
            "factor_names": [factor.name for factor in factors],
            "information_matrix": information.tolist(),
            "best_latent": best.tolist(),
            "packed": len(factors) > 1 and len(set(best)) == 1 and bool(found.all()),
        },
    )


def _checked(name: str, codes: ArrayLike) -> Array:
    array = np.asarray(codes)
    if array.dtype.kind not in "buif" or array.ndim != 2 or not array.size:
        raise InputError(f"{name} must be (N, Z) numbers, but is {array.shape} {array.dtype}.")
    if not np.isfinite(array).all():
        raise InputError(
            f"{name} holds NaN or infinity in row {np.argwhere(~np.isfinite(array))[0, 0]}."
        )
    return array.astype(float)


def score_policies(policy: ArrayLike, labels: ArrayLike) -> Findings:
    """Score (N,) assignments against (N,) classes, after the best one-to-one matching."""
    assigned, known = np.asarray(policy), np.asarray(labels)
    if assigned.ndim != 1 or known.shape not in (assigned.shape, (*assigned.shape, 1)):
        raise InputError(f"policy {assigned.shape} and labels {known.shape} must both be (N,).")
    if not len(assigned) or not (classes := known_factors(known)[0]).varies:
        raise InputError("The labels do not vary, so there is nothing to score against.")
    distinct, found = np.unique(assigned[classes.rows], return_inverse=True)
    if classes.values is not None or max(len(distinct), classes.levels.max()) > _MAX_CLASSES:
        raise InputError(f"policy and labels must be categories, at most {_MAX_CLASSES} of each.")
    paired = Matching.of(classes.levels, found, len(distinct))
    return Findings(
        metrics={
            "policy_accuracy": float(paired.hits.sum() / len(found)),
            "policy_nmi": float(normalized_mutual_info_score(classes.levels, found)),
            "policy_ami": float(adjusted_mutual_info_score(classes.levels, found)),
        },
        details={"confusion": paired.confusion.tolist()},
    )
