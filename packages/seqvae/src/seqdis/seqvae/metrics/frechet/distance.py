"""The Fréchet distance between two Gaussians."""

import torch
from torch import Tensor

from seqdis.core.compute.devices import precise


def frechet_distance(first: Tensor, second: Tensor) -> float:
    """Return ‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2·(Σ₁Σ₂)^½) for the samples (N, D) and (M, D)."""
    first, second = precise(first), precise(second)
    one, other = _root(first), _root(second)
    # The eigenvalues of Σ₁Σ₂ are the squared singular values of this product.
    cross = torch.linalg.svdvals(one @ other.T).sum()
    apart = (first.mean(0) - second.mean(0)).square().sum()
    return max(0.0, (apart + one.square().sum() + other.square().sum() - 2 * cross).item())


def _root(samples: Tensor) -> Tensor:
    """Return R with RᵀR = Σ. It is exact even where there are fewer samples than features."""
    centred = (samples - samples.mean(0)) / (len(samples) - 1) ** 0.5
    return torch.linalg.qr(centred, mode="r").R
