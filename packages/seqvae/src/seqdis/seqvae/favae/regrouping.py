"""Axes for a code whose sequences come in groups, so that no independent factors exist.

Each axis is scaled by how much more it varies overall than between neighbouring sequences. What
tells groups apart then dominates a distance, and what every group does alike fades.
"""

import torch
from torch import Tensor

from seqdis.core.blocks import Gaussian

_NEIGHBOURS = 8
_ROUNDS = 10
_FEWEST_SEQUENCES = 100
_FEWEST_LATENTS = 8
# The mean share of a latent's variance that the others explain. Independent ones give about 0.
_LEAST_DEPENDENCE = 0.1
_LEAST_EXCESS = 0.05


def fit_regrouping(posterior: Gaussian) -> Tensor | None:
    """Return the matrix for posteriors (N, Z) of live latents, or None if these are factors."""
    codes = (posterior.mean - posterior.mean.mean(0)).double()
    if len(codes) < _FEWEST_SEQUENCES or codes.shape[1] < _FEWEST_LATENTS:
        return None
    # At first, precise latents count for more.
    matrix = torch.diag(posterior.log_std.exp().mean(0).double().rsqrt())
    if _dependence(codes @ matrix) < _LEAST_DEPENDENCE:
        return None
    overall = codes.T.cov()
    ridge = 1e-4 * torch.diag(overall.diagonal())
    for _ in range(_ROUNDS):
        steps = (codes[:, None] - codes[_neighbours(codes @ matrix)]).flatten(0, 1)
        lower = torch.linalg.cholesky(steps.T @ steps / (2 * len(steps)) + ridge)
        whitener = torch.linalg.inv(lower).T
        ratios, directions = torch.linalg.eigh(whitener.T @ (overall + ridge) @ whitener)
        spreads = (ratios - 1).clamp(min=_LEAST_EXCESS).sqrt()
        matrix = whitener @ directions * (spreads / spreads.max() / ratios.sqrt())
    return matrix.flip(1).float()


def _dependence(codes: Tensor) -> float:
    explained = []
    for latent, values in enumerate(codes.T):
        others = codes[:, torch.arange(codes.shape[1]) != latent]
        guessed = values[_neighbours(others)].mean(1)
        explained.append(1 - (guessed - values).square().mean() / values.var())
    return torch.stack(explained).clamp(min=0).mean().item()


def _neighbours(points: Tensor) -> Tensor:
    """Return (N, 8). A copy of a point is no neighbour."""
    distances = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
    return distances.masked_fill(distances < 1e-9, torch.inf).topk(_NEIGHBOURS, largest=False)[1]
