"""Clustering by gaps rather than by variance, so that a small group is found beside a large one."""

from functools import cached_property

import torch
from torch import Tensor

from seqdis.seqvae.scout.mixture import k_means, one_hot

_NEIGHBOURS = 10
# A weak link between all points keeps a few outliers from becoming a group.
_BACKGROUND_AFFINITY = 0.01
_STARTS = 5


class NeighbourGraph:
    """Links points (N, D) that are close on the scale of their tenth neighbours."""

    def __init__(self, points: Tensor) -> None:
        distances = torch.cdist(points, points)
        neighbour = min(_NEIGHBOURS, len(points) // 8 + 1, len(points) - 1)
        scale = distances.kthvalue(neighbour + 1).values + 1e-3 * distances.mean() + 1e-12
        self.affinity = torch.exp(-distances.square() / scale.outer(scale)).fill_diagonal_(0)

    def groups(self, count: int) -> Tensor:
        """Return (N,) by normalised spectral clustering."""
        directions = torch.nn.functional.normalize(self._modes[:, -count:])
        tries = [k_means(directions, count, rounds=10) for _ in range(_STARTS)]
        return min(tries, key=lambda groups: self.leak(groups, count))

    def leak(self, groups: Tensor, count: int) -> float:
        """Return the largest share of any group's links that leave it: 0 if all stand apart."""
        members = one_hot(groups, count)
        links = members.T @ self.affinity @ members
        return 1 - (links.diagonal() / links.sum(1).clamp(min=1e-12)).min().item()

    @cached_property
    def _modes(self) -> Tensor:
        affinity = self.affinity + _BACKGROUND_AFFINITY * self.affinity.mean() + 1e-12
        weight = affinity.sum(1).rsqrt()
        return torch.linalg.eigh(affinity * weight.outer(weight)).eigenvectors
