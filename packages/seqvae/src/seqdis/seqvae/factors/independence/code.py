"""The latents that a user sees, and the way from them back to a model's own coordinates."""

from typing import Annotated, NamedTuple

import torch
from attrs import frozen
from torch import Tensor

from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.independence.chart import Chart
from seqdis.seqvae.factors.independence.flow import Flow
from seqdis.seqvae.factors.independence.kinds import Kinds


class Coordinates(NamedTuple):
    """What a model says of N sequences: means (N, D), and their covariances (N, D, D)."""

    mean: Tensor
    covariance: Tensor


@frozen(kw_only=True, eq=False)
class Code:
    """A chart, a flow, and kinds if there are any. It works in float64, on the CPU.

    Attributes:
        resolution: The least deviation of a posterior.
    """

    chart: Annotated[Chart, "chart"]
    flow: Annotated[Flow, "flow"]
    resolution: Annotated[float, "resolution"]
    kinds: Annotated[Kinds | None, "kinds"] = None

    @property
    def places(self) -> int:
        return self.kinds.places.shape[1] if self.kinds else 0

    @property
    def keeps_last(self) -> bool:
        """Whether the last coordinate has a latent."""
        return self.chart.weights.shape[1] - 1 in self.chart.kept

    def encode(self, coordinates: Coordinates, series: Tensor) -> Gaussian:
        """Return a latent for each kept coordinate, and then the places of the series."""
        kept = self.chart.kept
        mean = coordinates.mean[:, kept]
        # The spread comes from one deviation either way along each axis of the covariance.
        steps = torch.linalg.cholesky(coordinates.covariance[:, kept][:, :, kept]).mT
        ahead, behind = (self.flow((mean[:, None] + way * steps).flatten(0, 1)) for way in (1, -1))
        variance = ((ahead - behind) / 2).view_as(steps).square().sum(1) + self.resolution**2
        latents = Gaussian(self.flow(mean), variance.log() / 2)
        if self.kinds is None:
            return latents
        places = self.kinds.place(series.cpu())
        unusual = latents.mean - places.mean @ self.kinds.typical
        return Gaussian(
            torch.cat([unusual, places.mean], 1), torch.cat([latents.log_std, places.log_std], 1)
        )

    def decode(self, latents: Tensor) -> Tensor:
        """Map what `encode` gives to all the coordinates, (N, D)."""
        own, places = latents.split([len(self.chart.kept), self.places], 1)
        own = own + places @ self.kinds.typical if self.kinds else own
        return self.chart.complete(self.flow.invert(own))
