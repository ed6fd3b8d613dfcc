"""The mutual information gap (Chen et al. 2018), which is Equation 16 of the FAVAE paper."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr, ndtr

from seqdis.core import Findings
from seqdis.core.data.sequences import Array
from seqdis.seqvae.disentanglement.labels import KnownFactor

# A latent that holds less than this share of a factor's entropy has not found it.
MIN_INFORMATION = 0.1
_BINS = 20
_CELLS_IN_A_DEVIATION = 8
_MAX_CELLS = 4096
_ROWS_PER_CHUNK = 512


def posterior_information(mean: Array, log_std: Array, factors: Sequence[KnownFactor]) -> Array:
    """Return (F, Z): I(zⱼ; vₖ) / H(vₖ), with each Gaussian posterior integrated on a grid."""
    members = [_members(factor, len(mean)).tocsc() for factor in factors]
    columns = []
    for centres, spreads in zip(mean.T, np.exp(log_std.T), strict=True):
        edges = _grid(centres, spreads)
        joints = [np.zeros((member.shape[0], len(edges) - 1)) for member in members]
        for start in range(0, len(centres), _ROWS_PER_CHUNK):
            rows = slice(start, start + _ROWS_PER_CHUNK)
            mass = np.diff(ndtr((edges - centres[rows, None]) / spreads[rows, None]))
            for joint, member in zip(joints, members, strict=True):
                joint += member[:, rows] @ mass
        columns.append([_share_explained(joint) for joint in joints])
    return np.array(columns).T


def binned_information(mean: Array, factors: Sequence[KnownFactor]) -> Array:
    """Return the same from the means alone, in 20 equal bins, as disentanglement_lib does."""
    members = [_members(factor, len(mean)) for factor in factors]
    columns = []
    for centres in mean.T:
        bins = np.digitize(centres, np.linspace(centres.min(), centres.max(), _BINS + 1)[1:-1])
        columns.append([_share_explained(member @ np.eye(_BINS)[bins]) for member in members])
    return np.array(columns).T


def mean_gap(scores: Array) -> float:
    """Average, over the factors of (F, Z), the lead of the best latent over the next."""
    ranked = np.sort(np.pad(scores, ((0, 0), (1, 0))), axis=1)
    return float(np.mean(ranked[:, -1] - ranked[:, -2]))


def describe_disentanglement(found: Findings) -> Findings:
    """Say which latent holds each factor, and warn of those that share one or have none."""
    details = found.details
    constant = details.get("constant_factors", ())
    if "information_matrix" not in details:
        note = "The labels are constant here, so MIG is not scored."
        return Findings(summary=(note,) if constant else ())
    names, best = np.array(details["factor_names"]), np.array(details["best_latent"])
    most = np.max(details["information_matrix"], axis=1)
    held = most >= MIN_INFORMATION
    warnings = [
        f"z_{latent} is the best latent for {' and '.join(own)}, which are not separated."
        + (" One latent holds all factors, so MIG misleads." if details["packed"] else "")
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


def _members(factor: KnownFactor, count: int) -> csr_array:
    """(levels, N) one where a sequence has the level."""
    ones = np.ones(len(factor.rows))
    return csr_array((ones, (factor.levels, factor.rows)), (factor.levels.max() + 1, count))


def _grid(centres: Array, spreads: Array) -> Array:
    low, high = (centres - 5 * spreads).min(), (centres + 5 * spreads).max()
    cells = min(_CELLS_IN_A_DEVIATION * (high - low) / spreads.min(), _MAX_CELLS)
    return np.r_[-np.inf, np.linspace(low, high, int(cells) + 2), np.inf]


def _share_explained(counts: Array) -> float:
    joint = counts.clip(0) / counts.sum()
    of_factor = entr(joint.sum(1)).sum()
    shared = of_factor + entr(joint.sum(0)).sum() - entr(joint).sum()
    return float(np.clip(shared / of_factor, 0, 1))
