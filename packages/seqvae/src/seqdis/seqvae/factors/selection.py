"""Forward selection of the coordinates from which polynomial regression predicts the others."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from typing import Annotated, NamedTuple

import torch
from attrs import frozen
from torch import Tensor

# A coordinate is selected if it explains this many variances of the noise, and either this share
# of the data's variance, or has this share of its own variance unexplained. So weak factors stay,
# and the error of the polynomial is not taken for one.
_MIN_SIGNAL, _MIN_SHARE, _MIN_UNEXPLAINED = 8, 0.002, 0.3
_HIGHEST_DEGREE, _MAX_TERMS, _SEQUENCES_FOR_A_TERM = 5, 130, 3
# In standard deviations. The inputs of the higher terms are clipped here.
_CLIP = 3.5
# Errors are winsorised at this quantile, so that a few badly aligned sequences do not count.
_WINSORISED = 0.95


@frozen(kw_only=True, eq=False)
class Selection:
    """The coordinates `kept`, and a polynomial of them, once whitened, that predicts all D."""

    kept: Annotated[Tensor, "kept"]
    centre: Annotated[Tensor, "centre"]
    whitener: Annotated[Tensor, "whitener"]
    degree: Annotated[int, "degree"]
    weights: Annotated[Tensor, "weights"]

    @property
    def keeps_last(self) -> bool:
        return self.weights.shape[1] - 1 in self.kept

    def complete(self, kept: Tensor) -> Tensor:
        """Map (N, d) to (N, D)."""
        predicted = _terms((kept - self.centre) @ self.whitener, self.degree) @ self.weights
        return predicted.index_copy(1, self.kept, kept)


class _Regression(NamedTuple):
    """The leave-one-out residuals (N, D), and the squared error that they make in a sequence."""

    error: float
    residuals: Tensor
    selection: Selection


def select(
    coordinates: Tensor, metric: Tensor, *, variance: float, noise: float, given: Sequence[int] = ()
) -> Selection:
    """Add coordinates of (N, D), in float64, one by one, then drop those that later ones explain.

    Args:
        metric: (N, D, D) JᵀJ, for the Jacobian J of each sequence in the coordinates.
        variance: That of a sequence, summed over its values.
        noise: The variance of one value of a sequence that no coordinate explains.
        given: Coordinates that are kept in any case.
    """

    @cache
    def regression(kept: frozenset[int]) -> _Regression:
        most = min(_MAX_TERMS, len(coordinates) / _SEQUENCES_FOR_A_TERM)
        higher = range(2, _HIGHEST_DEGREE + 1)
        degrees = [1, *(each for each in higher if 1 < math.comb(len(kept) + each, each) <= most)]
        fits = (_regress(coordinates, metric, sorted(kept), each) for each in degrees)
        return min(fits, key=lambda each: each.error)

    def gain(index: int, others: frozenset[int]) -> float:
        """The error that the coordinate removes, or 0 if that is too little."""
        before = regression(others)
        # More inputs may allow only a lower degree, so the old fit is also extended linearly.
        own = before.residuals[:, [index]]
        extended = before.residuals - own @ (own.T @ before.residuals) / own.square().sum().clamp(
            min=1e-18
        )
        removed = before.error - min(regression(others | {index}).error, _error(extended, metric))
        matters = removed > _MIN_SHARE * variance
        matters |= bool(own.square().mean() > _MIN_UNEXPLAINED * coordinates[:, index].var())
        return removed if matters and removed > _MIN_SIGNAL * noise else 0

    kept = frozenset(given)
    varying = set((coordinates != coordinates[0]).any(0).nonzero()[:, 0].tolist())
    while gains := [(removed, i) for i in varying - kept if (removed := gain(i, kept))]:
        kept |= {max(gains)[1]}
    for index in sorted(kept - set(given)):
        if not gain(index, kept - {index}):
            kept -= {index}
    return regression(kept).selection


def keeping(coordinates: Tensor, kept: list[int]) -> Selection:
    """Return the selection of these coordinates of (N, D), which sets the others to 0."""
    return Selection(
        kept=torch.tensor(kept),
        centre=coordinates.new_zeros(len(kept)),
        whitener=torch.eye(len(kept), dtype=coordinates.dtype),
        degree=1,
        weights=coordinates.new_zeros(1 + len(kept), coordinates.shape[1]),
    )


def _regress(coordinates: Tensor, metric: Tensor, kept: list[int], degree: int) -> _Regression:
    inputs = coordinates[:, kept]
    centred = inputs - inputs.mean(0)
    covariance = centred.T @ centred / len(centred)
    covariance += torch.diag(1e-9 * covariance.diagonal() + 1e-18)
    whitener = torch.linalg.cholesky(covariance).inverse().T
    terms = _terms(centred @ whitener, degree)
    solver = torch.linalg.solve(terms.T @ terms + 1e-3 * torch.eye(terms.shape[1]), terms.T)
    weights = solver @ coordinates
    leverage = (terms * solver.T).sum(1, keepdim=True)
    residuals = (coordinates - terms @ weights) / (1 - leverage).clamp(min=1e-6)
    residuals[:, kept] = 0
    return _Regression(
        error=_error(residuals, metric),
        residuals=residuals,
        selection=Selection(
            kept=torch.tensor(kept, dtype=torch.long),
            centre=inputs.mean(0),
            whitener=whitener,
            degree=degree,
            weights=weights,
        ),
    )


def _error(residuals: Tensor, metric: Tensor) -> float:
    errors = torch.einsum("ni,nij,nj->n", residuals, metric, residuals)
    return errors.clamp(max=errors.quantile(_WINSORISED, interpolation="higher")).mean().item()


def _terms(white: Tensor, degree: int) -> Tensor:
    clipped = white.clamp(-_CLIP, _CLIP)
    products = [
        clipped[:, list(combinations_with_replacement(range(white.shape[1]), order))].prod(2)
        for order in range(2, degree + 1)
    ]
    return torch.cat([white.new_ones(len(white), 1), white, *products], 1)
