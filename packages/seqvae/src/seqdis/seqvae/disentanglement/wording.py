"""The sentences of the metrics of factors, from their numbers."""

import numpy as np

from seqdis.core import Findings

# A latent that holds less than this share of a factor's entropy has not found it.
LEAST_INFORMATION = 0.1
_LEAST_EXPLAINED = 0.05


def latents(found: Findings) -> Findings:
    if (active := found.details.get("active")) is None:
        return Findings()
    if not active:
        dead = "Every latent is dead: the code is the same for all sequences. Train for longer."
        return Findings(warnings=(dead,))
    names, count = ", ".join(f"z_{one}" for one in active), len(found.details["kl_by_latent"])
    return Findings(summary=(f"{len(active)} of {count} latents are active: {names}.",))


def reconstruction(found: Findings) -> Findings:
    if (explained := found.metrics.get("explained_variance")) is None:
        return Findings()
    warning = (
        "The reconstructions are no better than the average sequence, so the factors tell "
        "little. Train for longer or on more sequences, or lower model.beta."
    )
    return Findings(
        summary=(f"The factors explain {max(explained, 0):.1%} of how the sequences differ.",),
        warnings=(warning,) if explained < _LEAST_EXPLAINED else (),
    )


def disentanglement(found: Findings) -> Findings:
    """Say which latent holds each factor, and warn of those that share one or have none."""
    details = found.details
    constant = details.get("constant_factors", ())
    if "information_matrix" not in details:
        note = "The labels are constant here, so MIG is not scored."
        return Findings(summary=(note,) if constant else ())
    names, best = np.array(details["factor_names"]), np.array(details["best_latent"])
    most = np.max(details["information_matrix"], axis=1)
    held = most >= LEAST_INFORMATION
    warnings = [
        f"z_{latent} is the best latent for {' and '.join(own)}, which are not separated."
        + (" The code is packed, so its MIG misleads." if details["packed"] else "")
        for latent in np.unique(best[held])
        if len(own := names[held & (best == latent)]) > 1
    ]
    if not held.all():
        warnings.append(f"No single latent tells much of {', '.join(names[~held])}.")
    places = [
        f"{name} is on z_{latent} ({share:.0%})"
        for name, latent, share in zip(names[held], best[held], most[held], strict=True)
    ]
    summary = [f"By the share of its entropy, {', '.join(places)}."] if places else []
    summary += [f"{name} is constant, so it is left out." for name in constant]
    if found.metrics["mig"] is None:
        summary.append("mig needs log_std, so the information comes from the binned means.")
    return Findings(summary=tuple(summary), warnings=tuple(warnings))
