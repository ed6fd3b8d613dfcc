"""The latents of format 1's video: a linear projection, and a Gaussian process back."""

from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor

from seqdis.core.blocks import Gaussian


@frozen(kw_only=True, eq=False)
class Projection:
    """Maps the ladder's Z latents and a clip's V values to d latents, and those back to Z.

    Attributes:
        weights: (Z + V, d), with `offset` (d,).
        anchors: (N, d) the training latents, and `duals` (N, Z) their weights in the process.
        interaction: The kernel is a product over the latents. Near 0 it is additive.
    """

    weights: Annotated[Tensor, "weights"]
    offset: Annotated[Tensor, "offset"]
    log_std: Annotated[Tensor, "log_std"]
    centre: Annotated[Tensor, "centre"]
    anchors: Annotated[Tensor, "interpolant.anchors"]
    duals: Annotated[Tensor, "interpolant.weights"]
    length_scale: Annotated[float, "interpolant.length"]
    interaction: Annotated[float, "interpolant.joint"]

    def encode(self, code: Tensor, clips: Tensor) -> Gaussian:
        mean = torch.cat([code.float(), clips.flatten(1).cpu()], 1) @ self.weights + self.offset
        return Gaussian(mean, self.log_std.expand_as(mean))

    def decode(self, latents: Tensor) -> Tensor:
        distances = (latents[:, None] - self.anchors) / self.length_scale
        kernels = 1 - self.interaction + self.interaction * (-distances.square() / 2).exp()
        return self.centre + kernels.prod(2) @ self.duals
