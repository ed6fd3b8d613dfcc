"""Latents for sequences that come in kinds, such as gestures, and so have no independent factors.

They are the leading axes of the graph that links each sequence to its look-alikes.
"""

from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import normalize

from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.independence.likeness import Likeness, fit_likeness
from seqdis.seqvae.factors.independence.tuning import Tuning

# So much of a sequence's links goes to all others alike, so that a few strays do not take an axis.
_LEAK = 0.02
_LEAST_SPREAD = 0.01


@frozen(kw_only=True, eq=False)
class Kinds:
    """Places a series where its nearest training series lie.

    Attributes:
        anchors: (N, components) those series, by `likeness`.
        places: (N, P) where each lies, on a sphere.
        typical: (P, d) what a place says of the other latents.
    """

    likeness: Annotated[Likeness, "likeness"]
    anchors: Annotated[Tensor, "anchors"]
    places: Annotated[Tensor, "places"]
    neighbours: Annotated[int, "neighbours"]
    typical: Annotated[Tensor, "typical"]

    def place(self, series: Tensor) -> Gaussian:
        """Map (N, L, C) to (N, P). The spread is how far the neighbours disagree."""
        distances = _distances(self.likeness(series), self.anchors)
        near = self.places[distances.topk(self.neighbours, largest=False).indices]
        radius = self.places[0].norm()
        spread = near.std(1) / self.neighbours**0.5 + _LEAST_SPREAD * self.places.std(0) + 1e-9
        return Gaussian(normalize(near.mean(1)) * radius, spread.log())


def are_factors(latents: Tensor, complete: bool, tuning: Tuning) -> bool:
    """Judge standard latents (N, d). They are `complete` if they leave only noise of the data."""
    count, size = latents.shape
    if count < tuning.fewest_for_kinds or size < 2:
        return True
    # With fewer sequences than corners, no dependence could be seen.
    if size > tuning.most_untangled or count < 2**size:
        return False
    bounded = bool(latents.pow(4).mean() < tuning.most_kurtosis)
    return (complete or bounded) and _dependence(latents, tuning) < tuning.least_dependence


def fit_kinds(series: Tensor, latents: Tensor, tuning: Tuning) -> Kinds:
    """Return the kinds of the series (N, L, C), whose other latents are (N, d)."""
    count, size = latents.shape
    likeness = fit_likeness(series)
    anchors = likeness(series)
    links = torch.zeros(count, count).scatter_(1, _neighbours(anchors, tuning.neighbours), 0.5)
    links = links + links.T + _LEAK * tuning.neighbours / count
    weights = links.sum(1).rsqrt()
    kept, axes = torch.linalg.eigh(links * weights * weights[:, None])
    places = (axes * kept**tuning.walk).flip(1)[:, 1 : 1 + tuning.places]
    places = normalize(places).double() * tuning.prominence * size**0.5
    # A ridge, for the later axes are nearly flat.
    moments = places.T @ places
    moments += 1e-2 * moments.diagonal().mean() * torch.eye(len(moments))
    return Kinds(
        likeness=likeness,
        anchors=anchors,
        places=places,
        neighbours=tuning.neighbours,
        typical=torch.linalg.solve(moments, places.T @ latents),
    )


def _dependence(latents: Tensor, tuning: Tuning) -> float:
    """The mean share of a latent's variance that neighbours in the others explain."""
    explained = []
    for latent, values in enumerate(latents.T):
        others = latents[:, torch.arange(latents.shape[1]) != latent]
        guessed = values[_neighbours(others, tuning.neighbours)].mean(1)
        explained.append(1 - (guessed - values).square().mean() / values.var())
    return torch.stack(explained).clamp(min=0).mean().item()


def _neighbours(points: Tensor, count: int) -> Tensor:
    """A copy of a point is no neighbour."""
    distances = _distances(points, points)
    return distances.masked_fill(distances < 1e-9, torch.inf).topk(count, largest=False).indices


def _distances(points: Tensor, others: Tensor) -> Tensor:
    return torch.cdist(points, others, compute_mode="donot_use_mm_for_euclid_dist")
