"""Cubic B-splines on even knots, which are constant beyond their span."""

from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor

# From the powers 1, f, f², f³ of the place in a piece to the weights of its four knots.
_PIECE = torch.tensor([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
# On differences of knots, so that a curve is flat where no data is: per value, and per noise.
_ROUGHNESS_PENALTY = 1e-4, 10


@frozen(eq=False)
class Splines:
    """K curves of C channels: `knots` (M, K, C) over `span` (2,)."""

    knots: Annotated[Tensor, "knots"]
    span: Annotated[Tensor, "span"]

    @property
    def count(self) -> int:
        return self.knots.shape[1]

    def at(self, times: Tensor) -> Tensor:
        """Map times (...) to values (..., K, C)."""
        index, weights, _ = _pieces(times, self.span, len(self.knots))
        return (self.knots[index] * weights[..., None, None]).sum(-3)

    def with_slopes(self, times: Tensor) -> tuple[Tensor, Tensor]:
        index, weights, slopes = _pieces(times, self.span, len(self.knots))
        near = self.knots[index]
        return (near * weights[..., None, None]).sum(-3), (near * slopes[..., None, None]).sum(-3)


def basis(times: Tensor, span: Tensor, knots: int) -> Tensor:
    """Map times (...) to the weight of every knot, (..., M)."""
    index, weights, _ = _pieces(times, span, knots)
    return weights.new_zeros(*times.shape, knots).scatter_(-1, index, weights)


def fit_knots(design: Tensor, amounts: Tensor, targets: Tensor, noise: float) -> Tensor:
    """Return the knots (M, K, C) with which Σₖ amountsₖ · design @ knotsₖ is nearest the targets.

    `design` is (N, L, M), `amounts` (N, K, C) and `targets` (N, L, C).
    """
    count, length, knots = design.shape
    overlaps, reached = (design.mT @ design).flatten(1).T, design.mT @ targets
    steps = torch.eye(knots).diff(dim=0)
    ridge = (
        steps.T
        @ steps
        * (_ROUGHNESS_PENALTY[0] * count * length / knots + _ROUGHNESS_PENALTY[1] * noise)
    )
    solved = []
    for amount, moment in zip(amounts.unbind(2), reached.unbind(2), strict=True):
        pairs = amount[:, :, None] * amount[:, None]
        normal = (overlaps @ pairs.flatten(1)).view(knots, knots, *pairs.shape[1:]).double()
        normal += ridge[..., None, None] * (pairs.mean(0) + 1e-6 * torch.eye(pairs.shape[1]))
        normal = normal.transpose(1, 2).flatten(2).flatten(0, 1)
        normal.diagonal().add_(1e-6 * normal.diagonal().mean() + 1e-9)
        solved.append(torch.linalg.solve(normal, (moment.T @ amount).flatten().double()))
    return torch.stack(solved, 1).float().unflatten(0, (knots, -1))


def _pieces(times: Tensor, span: Tensor, knots: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the four knots about each time, and their weights in the value and in the slope."""
    rate = (knots - 3) / (span[1] - span[0])
    place = (times - span[0]) * rate
    inside = place.clamp(0, knots - 3.001)
    powers = torch.linalg.vander(inside.frac(), N=4)
    slopes = (powers[..., :3] * torch.arange(1, 4)) @ _PIECE[1:]
    index = inside.long()[..., None] + torch.arange(4)
    return index, powers @ _PIECE, slopes * (rate * (place == inside))[..., None]
