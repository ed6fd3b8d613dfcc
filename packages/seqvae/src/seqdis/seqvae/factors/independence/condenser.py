"""One latent for each factor of video, in place of the several that a ladder spends on it.

A factor that moves something across pixels draws a curve, which a shallow decoder spans with two
latents or more. One direction along that curve tells as much.
"""

from collections.abc import Callable
from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import normalize

from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.independence.axes import AxesSearch
from seqdis.seqvae.factors.independence.interpolant import Interpolant, regress
from seqdis.seqvae.factors.independence.tuning import AxesTuning

# Of the largest spread. Below it a direction is only rounding, or repeats others.
_LEAST_COMPONENT, _LEAST_FEATURE = 1e-3, 2e-2


@frozen(kw_only=True, eq=False)
class Condenser:
    """Maps a ladder's code and the clip to d latents, and those back to the code, on the CPU.

    Attributes:
        weights: (Z + V, d) of the code and the pixels, with `offset` (d,).
        centre: (Z,) the mean code, to which `interpolant` adds.
        log_std: (d,) of every posterior.
    """

    weights: Annotated[Tensor, "weights"]
    offset: Annotated[Tensor, "offset"]
    log_std: Annotated[Tensor, "log_std"]
    centre: Annotated[Tensor, "centre"]
    interpolant: Annotated[Interpolant, "interpolant"]

    def encode(self, code: Tensor, clips: Tensor) -> Gaussian:
        """Map (B, Z) and (B, ...) to (B, d)."""
        mean = torch.cat([code, clips.flatten(1)], 1).cpu().float() @ self.weights + self.offset
        return Gaussian(mean, self.log_std.expand_as(mean))

    def decode(self, latents: Tensor) -> Tensor:
        """Map (B, d) to (B, Z)."""
        return self.centre + self.interpolant(latents.cpu().double()).float()


def fit_condenser(
    code: Tensor, clips: Tensor, error: Callable[[Tensor], float], noise: float, tuning: AxesTuning
) -> Condenser | None:
    """Return None unless a few axes hold nearly all that the code (N, Z) does of the clips (N, V).

    Args:
        error: The share of the clips' variance that is missed in decoding a code (N, Z).
        noise: The decoder's variance, as such a share.
    """
    centre, usual = code.mean(0), clips.mean(0)
    live = code.std(0) > 0
    if len(code) < tuning.fewest or live.sum() < 2:
        return None
    shares, scores, to_scores = _components(clips - usual)
    count = min(tuning.components, len(shares))
    to_standard = torch.eye(len(live))[:, live] / code[:, live].std(0)
    standard = (code - centre) @ to_standard
    features = torch.cat([standard, scores[:, :count]], 1)
    roughness, to_white = _smoothest_first(features, shares, scores, tuning.least_share)
    white = features @ to_white
    data = (scores * shares.sqrt())[:, :count]
    search = AxesSearch(white=white, roughness=roughness, data=data, tuning=tuning)
    axes = search.best(normalize(standard.T @ white))
    back = regress(white @ axes.T, code - centre)
    if error(centre + back.foretold.float()) > error(code) + tuning.most_lost:
        return None
    of_code, of_pixels = (to_white @ axes.T).split([standard.shape[1], count])
    weights = torch.cat([to_standard @ of_code, to_scores(of_pixels)])
    return Condenser(
        weights=weights,
        offset=-torch.cat([centre, usual]) @ weights,
        # As a linear VAE would have it.
        log_std=(noise * axes.square() @ roughness).log() / 2,
        centre=centre,
        interpolant=back.interpolant,
    )


def _components(centred: Tensor) -> tuple[Tensor, Tensor, Callable[[Tensor], Tensor]]:
    """Return the shares of variance and the standard scores of the principal components of (N, V).

    The function turns weights of the first scores into weights of the V values.
    """
    squares, vectors = (each.flip(-1) for each in torch.linalg.eigh((centred @ centred.T).double()))
    kept = squares > _LEAST_COMPONENT**2 * squares[0]
    squares, scores = squares[kept].float(), vectors[:, kept].float() * len(centred) ** 0.5

    def to_values(weights: Tensor) -> Tensor:
        return centred.T @ ((scores / squares)[:, : len(weights)] @ weights)

    return squares / squares.sum(), scores, to_values


def _smoothest_first(
    features: Tensor, shares: Tensor, scores: Tensor, least_share: float
) -> tuple[Tensor, Tensor]:
    """Return the roughness (M,) of uncorrelated mixtures of the features, and their weights."""
    variances, directions = torch.linalg.eigh(features.T.double().cov(correction=0))
    kept = variances > _LEAST_FEATURE**2 * variances[-1]
    whitener = (directions[:, kept] / variances[kept].sqrt()).float()
    loadings = scores.T @ features @ whitener / len(features)
    # What lies outside all components is as rough as can be.
    smoothed = loadings.T * (shares / (shares + least_share)) @ loadings
    roughness, mixtures = torch.linalg.eigh((torch.eye(len(smoothed)) - smoothed) / least_share)
    return roughness, whitener @ mixtures
