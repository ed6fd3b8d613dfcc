"""Gaussian process regression from a few latents, which mostly add up, and partly act together."""

from itertools import product
from typing import Annotated, NamedTuple

import torch
from attrs import frozen
from torch import Tensor

# In deviations of a latent.
_LENGTHS = 0.7, 1.5, 3.0
_JOINTS = 0.1, 0.3, 0.8
_NOISES = 0.001, 0.01, 0.1
# Keeps denormal numbers out of the kernels.
_LEAST_EXPONENT = -20


@frozen(kw_only=True, eq=False)
class Interpolant:
    """Its kernel is a product over the latents. The less `joint`, the more they only add up."""

    anchors: Annotated[Tensor, "anchors"]
    weights: Annotated[Tensor, "weights"]
    length: Annotated[float, "length"]
    joint: Annotated[float, "joint"]

    def __call__(self, latents: Tensor) -> Tensor:
        """Map (B, d) to (B, V), in float64."""
        return _kernel(latents, self.anchors, self.length, self.joint) @ self.weights


class Regression(NamedTuple):
    """Twice the nats of a target, up to a constant, and each one as the others foretell it."""

    cost: float
    interpolant: Interpolant
    foretold: Tensor


def regress(latents: Tensor, targets: Tensor) -> Regression:
    """Fit centred targets (N, V) to latents (N, d), with the kernel that has the most evidence."""
    latents, targets = latents.double(), targets.double()
    noise, fits = torch.eye(len(latents)), []
    for length, joint in product(_LENGTHS, _JOINTS):
        kernel = _kernel(latents, latents, length, joint)
        for share in _NOISES:
            root = torch.linalg.cholesky(kernel + share * joint * noise)
            white = torch.linalg.solve_triangular(root, targets, upper=False)
            cost = white.square().sum().log() + 2 * root.diagonal().log().mean()
            fits.append((cost.item(), length, joint, root))
    least, length, joint, root = min(fits, key=lambda fit: fit[0])
    inverse = torch.cholesky_inverse(root)
    weights = inverse @ targets
    interpolant = Interpolant(anchors=latents, weights=weights, length=length, joint=joint)
    return Regression(least, interpolant, targets - weights / inverse.diagonal()[:, None])


def _kernel(latents: Tensor, others: Tensor, length: float, joint: float) -> Tensor:
    each = closeness(latents.T[:, None] / length, others.T[:, None] / length)
    return (1 - joint + joint * each).prod(0)


def closeness(points: Tensor, others: Tensor) -> Tensor:
    """Map (..., d, N) and (..., d, M) to the Gaussian kernel (..., N, M) of unit width."""
    own, theirs = (each.square().sum(-2, keepdim=True) / 2 for each in (points, others))
    return (points.mT @ others - own.mT - theirs).clamp(min=_LEAST_EXPONENT).exp()
