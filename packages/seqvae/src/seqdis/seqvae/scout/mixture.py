"""One Gaussian for each group: scoring points, and fitting."""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor

_EM_ROUNDS = 25
_CONSENSUS_ROUNDS = 8


class Mixture(NamedTuple):
    """K Gaussians in D dimensions.

    Attributes:
        shares: (K,).
        means: (K, D).
        whiteners: Triangular W with W Wᵀ the inverse covariance: (K, D, D), or one for all.
    """

    shares: Tensor
    means: Tensor
    whiteners: Tensor

    @classmethod
    def of(cls, points: Tensor, weights: Tensor, *, shared: bool, ridge: float) -> Self:
        """Estimate from points (N, D) and their weights in each group (N, K)."""
        counts = weights.sum(0) + 1e-6
        means = weights.T @ points / counts[:, None]
        if shared:
            covariances = ((points.T @ points - means.T * counts @ means) / len(points))[None]
        else:
            centred = points - means[:, None]
            covariances = (centred * (weights / counts).T[..., None]).mT @ centred
        identity = torch.eye(points.shape[1], dtype=points.dtype)
        lower = torch.linalg.cholesky(covariances + ridge * identity)
        whiteners = torch.linalg.solve_triangular(lower, identity, upper=False).mT
        return cls(counts / counts.sum(), means, whiteners)

    def costs(self, points: Tensor) -> Tensor:
        """Map (..., D) to the negative log density under each Gaussian, (..., K)."""
        if len(self.whiteners) == 1:
            white, centres = points @ self.whiteners[0], self.means @ self.whiteners[0]
            distances = white.square().sum(-1, keepdim=True) - 2 * white @ centres.T
            distances = distances + centres.square().sum(-1)
        else:
            centred = points[..., None, :] - self.means
            distances = torch.einsum("...kd,kde->...ke", centred, self.whiteners).square().sum(-1)
        log_scales = self.whiteners.diagonal(dim1=1, dim2=2).log().sum(-1)
        return 0.5 * distances - log_scales + 0.5 * points.shape[-1] * math.log(2 * math.pi)

    def log_joint(self, stretches: Tensor) -> Tensor:
        """Map stretches (N, S, D) that each keep one group to (N, K), for an average step."""
        return self.shares.log() - self.costs(stretches).mean(1)

    def largest_first(self) -> Self:
        order = self.shares.argsort(descending=True, stable=True)
        whiteners = self.whiteners if len(self.whiteners) == 1 else self.whiteners[order]
        return type(self)(self.shares[order], self.means[order], whiteners)


def fit_shared(
    points: Tensor, count: int, *, ridge: float, starts: int, independent: float | None = None
) -> Mixture:
    """Fit Gaussians of one shared shape to points (N, D) by EM, and keep the likeliest start.

    Args:
        independent: How many independent points these are worth. If given, and most starts are
            within chance of the likeliest, luck would pick among them, so their consensus is kept.
    """
    mixtures, joints = [], []
    for start in range(starts):
        # Every other start is left rough, for converged k-means always offers the same groups.
        weights = one_hot(k_means(points, count, rounds=20 if start % 2 else 1), count)
        for _ in range(_EM_ROUNDS):
            mixture = Mixture.of(points, weights, shared=True, ridge=ridge)
            joint = mixture.log_joint(points[:, None])
            weights = joint.softmax(1)
        mixtures.append(mixture)
        joints.append(joint)
    likelihoods = torch.stack(joints).logsumexp(2)
    best = int(likelihoods.mean(1).argmax())
    if independent:
        behind = likelihoods[best] - likelihoods
        tied = behind.mean(1) <= 2 * behind.std(1, correction=0) / math.sqrt(independent)
        if tied.sum() > starts / 2:
            groups = _consensus(torch.stack(joints)[tied].softmax(2))
            return Mixture.of(points, one_hot(groups, count), shared=True, ridge=ridge)
    return mixtures[best]


def _consensus(memberships: Tensor) -> Tensor:
    """Group the points (N,) that several groupings (S, N, K) keep together, by k-means on these."""
    votes, count = memberships.movedim(0, 1).flatten(1), memberships.shape[2]
    offers = []
    for groups in memberships.argmax(2):
        for _ in range(_CONSENSUS_ROUNDS):
            members = one_hot(groups, count)
            centres = members.T @ votes / members.sum(0).clamp(min=1)[:, None]
            closeness, groups = (2 * votes @ centres.T - centres.square().sum(1)).max(1)
        offers.append((closeness.sum().item(), groups))
    return max(offers, key=lambda offer: offer[0])[1]


def k_means(points: Tensor, count: int, rounds: int) -> Tensor:
    """Return the group of each point after some rounds from a k-means++ start."""
    centres = points[torch.randint(len(points), (1,))]
    while len(centres) < count:
        chances = torch.cdist(points, centres).amin(1).square() + 1e-12
        centres = torch.cat([centres, points[torch.multinomial(chances, 1)]])
    for _ in range(rounds):
        members = one_hot(torch.cdist(points, centres).argmin(1), count)
        sizes = members.sum(0)[:, None]
        centres = torch.where(sizes > 0, members.T @ points / sizes.clamp(min=1), centres)
    return torch.cdist(points, centres).argmin(1)


def one_hot(groups: Tensor, count: int) -> Tensor:
    return torch.nn.functional.one_hot(groups, count).double()
