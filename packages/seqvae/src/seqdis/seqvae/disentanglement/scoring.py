"""Every disentanglement score of a code, with what it means."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from seqdis.core import Findings, InputError
from seqdis.core.data.sequences import Array
from seqdis.seqvae.disentanglement.labels import KnownFactor, known_factors
from seqdis.seqvae.disentanglement.mig import (
    binned_information,
    mean_gap,
    posterior_information,
)
from seqdis.seqvae.disentanglement.predictors import dci, sap

# A latent that tells less than this share of a factor's entropy has not found it.
_LEAST_INFORMATION = 0.1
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
    notes = [f"{each.name} is constant, so it is left out." for each in columns if not each.varies]
    information = binned = binned_information(centres, factors)
    if log_std is None:
        notes.append("mig needs log_std, so the information comes from the binned means.")
    else:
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
    return (
        Findings(metrics=scores) | _assignment(information, factors) | Findings(summary=(*notes,))
    )


def _assignment(information: Array, factors: Sequence[KnownFactor]) -> Findings:
    """Say which latent holds each factor, and warn of those that share one or have none."""
    names = np.array([factor.name for factor in factors])
    best, most = information.argmax(1), information.max(1)
    found = most >= _LEAST_INFORMATION
    holders = {latent: names[found & (best == latent)] for latent in np.unique(best[found])}
    packed = len(factors) > 1 and len(set(best)) == 1 and bool(found.all())
    warnings = [
        f"z_{latent} is the best latent for {' and '.join(held)}, which are not separated."
        + (" The code is packed, so its MIG misleads." if packed else "")
        for latent, held in holders.items()
        if len(held) > 1
    ]
    if not found.all():
        warnings.append(f"No single latent tells much of {', '.join(names[~found])}.")
    places = [
        f"{name} is on z_{latent} ({share:.0%})"
        for name, latent, share in zip(names[found], best[found], most[found], strict=True)
    ]
    return Findings(
        metrics={"separate_factors": sum(len(held) == 1 for held in holders.values())},
        summary=(f"By the share of its entropy, {', '.join(places)}.",) if places else (),
        warnings=tuple(warnings),
        details={
            "factor_names": names.tolist(),
            "information_matrix": information.tolist(),
            "best_latent": best.tolist(),
            "packed": packed,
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
