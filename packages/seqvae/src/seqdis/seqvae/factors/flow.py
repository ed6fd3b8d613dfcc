"""An invertible map of latents: ratios, a linear mixing, then affine coupling layers."""

from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor

# In standard deviations and in log scale. Unclipped, a stack of quadratic layers overflows.
CLIP = 3.0
# Keeps a divisor this many standard deviations from zero.
_MIN_DIVISOR = 0.2


@frozen(eq=False)
class Ratio:
    """z[target] / (z[source] − offset). Unlike a coupling layer, it can flip signs."""

    target: Annotated[int, "target"]
    source: Annotated[int, "source"]
    offset: Annotated[float, "offset"]

    def apply(self, latents: Tensor, power: int = 1) -> Tensor:
        """Map (d, N) to (d, N). The power −1 is the inverse."""
        result = latents.clone()
        result[self.target] /= divisor(latents[self.source] - self.offset) ** power
        return result


@frozen(kw_only=True, eq=False)
class Flow:
    """A normalising flow (Dinh et al. 2017), between two standardisations.

    A layer shifts and scales the first latent by quadratics in the others, and moves it last. No
    layer is elementwise, for that could merge two levels of a factor at no cost.

    Attributes:
        moments: (2, 2, d) the mean and standard deviation before, and those after.
        unmixing: (d, d) comes before the ratios, if there are any, and `mixing` after them.
        layers: (layers, 2, terms) the weights of each shift and log scale, the constant last.
    """

    moments: Annotated[Tensor, "ends"]
    unmixing: Annotated[Tensor | None, "unmixing"] = None
    ratios: Annotated[tuple[Ratio, ...], "ratios"] = ()
    mixing: Annotated[Tensor, "mixing"]
    layers: Annotated[Tensor, "layers"]

    def __call__(self, coordinates: Tensor) -> Tensor:
        """Map (N, d) to (N, d)."""
        latents = ((coordinates - self.moments[0, 0]) / self.moments[0, 1]).T
        if self.unmixing is not None:
            latents = self.unmixing @ latents
        for ratio in self.ratios:
            latents = ratio.apply(latents)
        latents = self.mixing @ latents
        for weights in self.layers:
            shift, log_scale = weights @ quadratic_terms(latents[1:])
            moved = (latents[0] - shift) * log_scale.clamp(-CLIP, CLIP).exp()
            latents = torch.cat([latents[1:], moved[None]])
        return (latents.T - self.moments[1, 0]) / self.moments[1, 1]

    def invert(self, factors: Tensor) -> Tensor:
        latents = (factors * self.moments[1, 1] + self.moments[1, 0]).T
        for weights in self.layers.flip(0):
            shift, log_scale = weights @ quadratic_terms(latents[:-1])
            moved = latents[-1] / log_scale.clamp(-CLIP, CLIP).exp() + shift
            latents = torch.cat([moved[None], latents[:-1]])
        latents = torch.linalg.solve(self.mixing, latents)
        for ratio in reversed(self.ratios):
            latents = ratio.apply(latents, -1)
        if self.unmixing is not None:
            latents = torch.linalg.solve(self.unmixing, latents)
        return latents.T * self.moments[0, 1] + self.moments[0, 0]


def standardising(coordinates: Tensor) -> Flow:
    """Return the flow that only gives each coordinate of (N, d) the mean 0 and the variance 1."""
    identity = torch.eye(coordinates.shape[1], dtype=coordinates.dtype)
    before = moments_of(coordinates)
    after = torch.stack([torch.zeros_like(before[0]), torch.ones_like(before[1])])
    return Flow(
        moments=torch.stack([before, after]), mixing=identity, layers=identity.new_zeros(0, 2, 1)
    )


def moments_of(values: Tensor) -> Tensor:
    """Map (N, d) to (2, d), the mean and the standard deviation."""
    centred = values - values.mean(0)
    return torch.stack([values.mean(0), centred.square().mean(0).sqrt().clamp(min=1e-9)])


def quadratic_terms(others: Tensor) -> Tensor:
    """Map (..., d − 1, N) to themselves, their products and 1."""
    clipped = others.clamp(-CLIP, CLIP)
    first, second = torch.triu_indices(*clipped.shape[-2:-1] * 2)
    products = clipped[..., first, :] * clipped[..., second, :]
    return torch.cat([clipped, products, torch.ones_like(clipped[..., :1, :])], -2)


def divisor(values: Tensor) -> Tensor:
    """Return the values, pushed away from zero."""
    return (values.square() + _MIN_DIVISOR**2).sqrt().copysign(values)
