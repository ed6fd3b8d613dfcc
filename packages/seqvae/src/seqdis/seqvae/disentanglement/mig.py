"""Mutual information between latents and known factors, and its gap (Chen et al. 2018)."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr, ndtr

from seqdis.core.data.sequences import Array
from seqdis.seqvae.disentanglement.labels import KnownFactor

_BINS = 20
_CELLS_IN_A_DEVIATION = 8
_MOST_CELLS = 4096
_ROWS_AT_ONCE = 512


def posterior_information(mean: Array, log_std: Array, factors: Sequence[KnownFactor]) -> Array:
    """Return (F, Z): I(zⱼ; vₖ) / H(vₖ), with each Gaussian posterior integrated on a grid."""
    members = [_members(factor, len(mean)).tocsc() for factor in factors]
    columns = []
    for centres, spreads in zip(mean.T, np.exp(log_std.T), strict=True):
        edges = _grid(centres, spreads)
        joints = [np.zeros((member.shape[0], len(edges) - 1)) for member in members]
        for start in range(0, len(centres), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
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


def _members(factor: KnownFactor, count: int) -> csr_array:
    """(levels, N) one where a sequence has the level."""
    ones = np.ones(len(factor.rows))
    return csr_array((ones, (factor.levels, factor.rows)), (factor.levels.max() + 1, count))


def _grid(centres: Array, spreads: Array) -> Array:
    low, high = (centres - 5 * spreads).min(), (centres + 5 * spreads).max()
    cells = min(_CELLS_IN_A_DEVIATION * (high - low) / spreads.min(), _MOST_CELLS)
    return np.r_[-np.inf, np.linspace(low, high, int(cells) + 2), np.inf]


def _share_explained(counts: Array) -> float:
    joint = counts.clip(0) / counts.sum()
    of_factor = entr(joint.sum(1)).sum()
    shared = of_factor + entr(joint.sum(0)).sum() - entr(joint).sum()
    return float(np.clip(shared / of_factor, 0, 1))
