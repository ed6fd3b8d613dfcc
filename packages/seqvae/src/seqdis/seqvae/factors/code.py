"""The disentangled latents, and their inverse map to the ladder's or the template's own."""

from typing import Annotated

import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.core.blocks import Gaussian
from seqdis.seqvae.factors.coders import Coordinates
from seqdis.seqvae.factors.flow import Flow, standardising
from seqdis.seqvae.factors.ica import Budget, fit_flow, is_underdetermined
from seqdis.seqvae.factors.selection import Selection

# In standard deviations. Other factors leak into a latent by about this much.
_RESOLUTION = 0.06


@frozen(kw_only=True, eq=False)
class Code:
    """Selects coordinates, passes them through a flow, and scales them. In float64, on the CPU.

    Attributes:
        scale: (d,) each latent's standard deviation over the training sequences.
        resolution: The least standard deviation of a posterior, as a share of that.
    """

    selection: Annotated[Selection, "selection"]
    flow: Annotated[Flow, "flow"]
    scale: Annotated[Tensor, "scale"]
    resolution: Annotated[float, "resolution"] = _RESOLUTION

    def encode(self, coordinates: Coordinates) -> Gaussian:
        """Return (N, d). The variances come from sigma points, as in the unscented transform."""
        mean, covariance = coordinates.only(self.selection.kept)
        steps = torch.linalg.cholesky(covariance).mT
        ahead, behind = (self.flow((mean[:, None] + way * steps).flatten(0, 1)) for way in (1, -1))
        variance = ((ahead - behind) / 2).view_as(steps).square().sum(1) + self.resolution**2
        return Gaussian(self.flow(mean) * self.scale, variance.log() / 2 + self.scale.log())

    def decode(self, latents: Tensor) -> Tensor:
        """Map (N, d) to all the coordinates, (N, D)."""
        return self.selection.complete(self.flow.invert(latents / self.scale))


def fit_code(
    posteriors: Coordinates, metric: Tensor, selection: Selection, budget: Budget | None
) -> Code:
    """Make the selected coordinates independent or, with no budget, only standardise them.

    Latents that are too many to be factors get variances in proportion to their effects on the
    data. That is halfway to whitening, and keeps nearest neighbours better than either extreme.

    Args:
        metric: (D, D) the mean of `Coder.metric`.
    """
    kept = selection.kept
    inputs = posteriors.only(kept)
    flow = fit_flow(inputs, metric[kept][:, kept], budget) if budget else standardising(inputs.mean)
    code = Code(selection=selection, flow=flow, scale=metric.new_ones(len(kept)))
    if not is_underdetermined(inputs):
        return code
    steps = torch.eye(len(kept), dtype=metric.dtype)
    changes = code.decode(steps) - code.decode(-steps)
    effects = (changes @ metric * changes).sum(1).sqrt()
    return evolve(code, scale=(effects / effects.mean()).sqrt().clamp(min=1e-3))
