"""The fewest coordinates from which all the others follow."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from typing import Annotated, NamedTuple

import torch
from attrs import frozen
from torch import Tensor

from seqdis.seqvae.factors.independence.tuning import Tuning

# Beyond this many deviations, a polynomial's higher terms are held.
_REACH = 3.5
_SEQUENCES_FOR_A_TERM = 3
_COUNTED = 0.95


@frozen(kw_only=True, eq=False)
class Chart:
    """The coordinates `kept`, and a polynomial of them, once whitened, that gives all D."""

    kept: Annotated[Tensor, "kept"]
    centre: Annotated[Tensor, "centre"]
    whitener: Annotated[Tensor, "whitener"]
    degree: Annotated[int, "degree"]
    weights: Annotated[Tensor, "weights"]

    def complete(self, kept: Tensor) -> Tensor:
        """Map (N, d) to (N, D)."""
        guessed = _terms((kept - self.centre) @ self.whitener, self.degree) @ self.weights
        return guessed.index_copy(1, self.kept, kept)


class _Trial(NamedTuple):
    """The error in the data that a chart makes on sequences left out, and by coordinate."""

    error: float
    unexplained: Tensor
    chart: Chart


def fit_chart(
    coordinates: Tensor,
    sensitivity: Tensor,
    tuning: Tuning,
    *,
    variance: float,
    noise: float,
    given: Sequence[int] = (),
) -> Chart:
    """Choose among the coordinates (N, D) one by one, then drop those that later ones explain.

    Args:
        sensitivity: (N, D, D) the summed squared change of a sequence, as a form in them.
        variance: That of a sequence, summed over its values.
        noise: The variance of one value of a sequence that no coordinate explains.
        given: Coordinates that are kept in any case.
    """
    coordinates, sensitivity = coordinates.double(), sensitivity.double()

    @cache
    def trial(kept: frozenset[int]) -> _Trial:
        most = min(tuning.most_terms, len(coordinates) / _SEQUENCES_FOR_A_TERM)
        higher = range(2, tuning.highest_degree + 1)
        degrees = [1, *(each for each in higher if 1 < math.comb(len(kept) + each, each) <= most)]
        trials = (_tried(coordinates, sensitivity, sorted(kept), each) for each in degrees)
        return min(trials, key=lambda each: each.error)

    def worth(index: int, others: frozenset[int]) -> float:
        """What the coordinate adds to the others, or 0 if that is too little."""
        before = trial(others)
        gain = before.error - trial(others | {index}).error
        matters = gain > tuning.least_share * variance
        matters |= bool(before.unexplained[index] > tuning.least_novelty)
        return gain if matters and gain > tuning.least_signal * noise else 0

    kept, varying = frozenset(given), set(coordinates.std(0).nonzero()[:, 0].tolist())
    while offers := [(gain, i) for i in varying - kept if (gain := worth(i, kept))]:
        kept |= {max(offers)[1]}
    for index in sorted(kept - set(given)):
        if not worth(index, kept - {index}):
            kept -= {index}
    return trial(kept).chart


def _tried(coordinates: Tensor, sensitivity: Tensor, kept: list[int], degree: int) -> _Trial:
    chosen = coordinates[:, kept]
    centred = chosen - chosen.mean(0)
    covariance = centred.T @ centred / len(centred)
    covariance += torch.diag(1e-9 * covariance.diagonal() + 1e-18)
    whitener = torch.linalg.cholesky(covariance).inverse().T
    terms = _terms(centred @ whitener, degree)
    solver = torch.linalg.solve(terms.T @ terms + 1e-3 * torch.eye(terms.shape[1]), terms.T)
    weights = solver @ coordinates
    leverage = (terms * solver.T).sum(1, keepdim=True)
    missed = (coordinates - terms @ weights) / (1 - leverage).clamp(min=1e-6)
    missed[:, kept] = 0
    chart = Chart(
        kept=torch.tensor(kept, dtype=torch.long),
        centre=chosen.mean(0),
        whitener=whitener,
        degree=degree,
        weights=weights,
    )
    unexplained = missed.square().mean(0) / coordinates.var(0).clamp(min=1e-18)
    return _Trial(_spread_of(missed, sensitivity), unexplained, chart)


def _spread_of(changes: Tensor, sensitivity: Tensor) -> float:
    """The mean squared change of the sequences. A few that were badly aligned do not count."""
    squares = torch.einsum("ni,nij,nj->n", changes, sensitivity, changes)
    return squares.clamp(max=squares.quantile(_COUNTED, interpolation="higher")).mean().item()


def _terms(white: Tensor, degree: int) -> Tensor:
    held = white.clamp(-_REACH, _REACH)
    products = [
        held[:, list(combinations_with_replacement(range(white.shape[1]), order))].prod(2)
        for order in range(2, degree + 1)
    ]
    return torch.cat([white.new_ones(len(white), 1), white, *products], 1)
