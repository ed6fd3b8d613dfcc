"""Every disentanglement score of a code, with what it means."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from seqdis.core import Findings, InputError
from seqdis.core.data.sequences import Array
from seqdis.seqvae.disentanglement import wording
from seqdis.seqvae.disentanglement.labels import KnownFactor, known_factors
from seqdis.seqvae.disentanglement.mig import (
    binned_information,
    mean_gap,
    posterior_information,
)
from seqdis.seqvae.disentanglement.predictors import dci, sap

_MOST_LOG_STD = 50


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
        spreads = spreads.clip(-_MOST_LOG_STD, _MOST_LOG_STD)
        information = posterior_information(centres, spreads, factors)
    gaps = {
        "mig": None if log_std is None else mean_gap(information),
        "mig_binned": mean_gap(binned),
    }
    scores = {**gaps, **dci(centres, factors), "sap": sap(centres, factors)}
    constant = {"constant_factors": [each.name for each in columns if not each.varies]}
    found = Findings(metrics=scores, details=constant) | _assignment(information, factors)
    return found.worded_as(wording.disentanglement(found))


def _assignment(information: Array, factors: Sequence[KnownFactor]) -> Findings:
    """Find the latent that tells most of each factor. A code is packed if one latent has all."""
    best, found = information.argmax(1), information.max(1) >= wording.LEAST_INFORMATION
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
