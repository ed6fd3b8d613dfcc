"""An invertible change of coordinates that makes them independent.

Total correlation is Σⱼ H(zⱼ) − H(z), and an invertible map changes H(z) by its mean log Jacobian.
So entropies of one dimension are enough to tell what a map gains. No layer bends a latent by
itself, for that could merge two levels of a factor at no cost.
"""

from functools import cache
from typing import Annotated

import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.seqvae.factors.independence.tuning import Tuning

_CELLS = 256
_KERNEL_REACH = 5.0
# In deviations and in log scale. Without them, layers that square each other's output overflow.
_REACH = 3.0
# What a unit of weight does: a product against a latent, and a log scale against a shift.
_SUBTLER = 0.4
_WIDEST_TURNS = 0.5, 0.8


@frozen(kw_only=True, eq=False)
class Flow:
    """Standardises, mixes linearly, passes through layers, and standardises again.

    A layer shifts and scales the first latent by quadratics in the others, and moves it last.

    Attributes:
        ends: (2, 2, d) the mean and deviation before, and those after.
        layers: (layers, 2, terms) the weights of each shift and log scale, the constant last.
    """

    ends: Annotated[Tensor, "ends"]
    mixing: Annotated[Tensor, "mixing"]
    layers: Annotated[Tensor, "layers"]

    def __call__(self, coordinates: Tensor) -> Tensor:
        """Map (N, d) to (N, d)."""
        latents = self.mixing @ ((coordinates - self.ends[0, 0]) / self.ends[0, 1]).T
        for weights in self.layers:
            shift, log_scale = weights @ _terms(latents[1:])
            moved = (latents[0] - shift) * log_scale.clamp(-_REACH, _REACH).exp()
            latents = torch.cat([latents[1:], moved[None]])
        return (latents.T - self.ends[1, 0]) / self.ends[1, 1]

    def invert(self, factors: Tensor) -> Tensor:
        latents = (factors * self.ends[1, 1] + self.ends[1, 0]).T
        for weights in self.layers.flip(0):
            shift, log_scale = weights @ _terms(latents[:-1])
            moved = latents[-1] / log_scale.clamp(-_REACH, _REACH).exp() + shift
            latents = torch.cat([moved[None], latents[:-1]])
        return torch.linalg.solve(self.mixing, latents).T * self.ends[0, 1] + self.ends[0, 0]


def standardising(coordinates: Tensor) -> Flow:
    """Return the flow that only gives each coordinate of (N, d) the mean 0 and deviation 1."""
    identity = torch.eye(coordinates.shape[1], dtype=coordinates.dtype)
    before = _moments(coordinates)
    ends = torch.stack([before, torch.stack([before[0] * 0, before[1] * 0 + 1])])
    return Flow(ends=ends, mixing=identity, layers=identity.new_zeros(0, 2, 1))


def fit_flow(coordinates: Tensor, tuning: Tuning) -> Flow:
    """Search for the flow under which the coordinates (N, d), in float64, are most independent."""
    plain, size = standardising(coordinates), coordinates.shape[1]
    if not 1 < size <= tuning.most_untangled:
        return plain
    points = plain(coordinates).T.float()
    spreads, axes = torch.linalg.eigh(points.cov())
    whitener = axes * spreads.clamp(min=1e-6).rsqrt() @ axes.T
    best = torch.inf, torch.eye(size), torch.zeros(tuning.sweeps * size, 2, len(_terms(points[1:])))
    for done in range(tuning.rounds):
        turns = _turns(tuning.rivals, size, planes=1 if done else size + 1, widest=min(done, 1))
        layers = best[2].repeat(tuning.rivals, 1, 1, 1)
        # Curves that suit a wrong basin would lead back to it.
        layers[tuning.rivals // 2 :] *= 0.3
        reached = _descend(whitener @ points, turns @ best[1], layers, tuning)
        best = min(best, reached, key=lambda each: each[0])
    _, mixing, layers = best
    layers = _centred(layers * _units(size), mixing @ whitener @ points)
    found = evolve(plain, mixing=(mixing @ whitener).double(), layers=layers.double())
    return evolve(found, ends=torch.stack([plain.ends[0], _moments(found(coordinates))]))


def entropy(values: Tensor, bandwidth: float) -> Tensor:
    """Return, up to a constant, the entropy of each row of (R, N) under a Gaussian kernel."""
    centred = values - values.mean(1, keepdim=True)
    spread = centred.square().mean(1, keepdim=True).clamp(min=1e-12).sqrt()
    counts = binned(centred / spread, _KERNEL_REACH, _CELLS)
    density = (counts @ _kernel(bandwidth) / values.shape[1]).clamp(min=1e-12)
    return spread[:, 0].log() - (density * density.log()).sum(1)


def binned(values: Tensor, reach: float, cells: int) -> Tensor:
    """Count (..., N) in cells from −`reach` to `reach`. Each value is shared by the nearest two."""
    position = ((values + reach) * ((cells - 1) / (2 * reach))).clamp(0, cells - 1.01)
    cell, above = position.long(), position.frac()
    counts = values.new_zeros(*values.shape[:-1], cells)
    return counts.scatter_add_(-1, cell, 1 - above).scatter_add_(-1, cell + 1, above)


@torch.enable_grad()
def _descend(
    points: Tensor, mixing: Tensor, layers: Tensor, tuning: Tuning
) -> tuple[float, Tensor, Tensor]:
    """Train R rival flows at once on white points (d, N). Return the best, after its cost."""
    size, count = points.shape
    optimizer = torch.optim.Adam(
        [mixing.requires_grad_(), layers.requires_grad_()], betas=(0.9, 0.95)
    )
    (wide, narrow), across = tuning.bandwidths, 1 - torch.eye(size)
    for step in range(tuning.steps):
        progress = (step + 1) / tuning.steps
        bandwidth = round(wide * (narrow / wide) ** progress, 2)
        latents = mixing @ (points + tuning.dither * bandwidth * torch.randn_like(points))
        volume = mixing.slogdet().logabsdet
        drift = latents.std(2).log().square().sum(1)
        for weights in (layers * _units(size)).unbind(1):
            latents, log_scale = _layer(latents, weights)
            volume = volume + log_scale.mean(1)
        cost = entropy(latents.flatten(0, 1), bandwidth).view(-1, size).sum(1) - volume
        price = tuning.layer_price * _sizes(layers) + tuning.mixing_price * _sizes(mixing * across)
        cost = cost + progress * price / count
        optimizer.param_groups[0]["lr"] = tuning.learning_rate * min(1, 2.5 * (1 - progress))
        optimizer.zero_grad()
        (cost + drift).sum().backward()
        optimizer.step()
    best = cost.argmin()
    return cost[best].item(), mixing[best].detach(), layers[best].detach()


def _layer(latents: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Apply a layer to (..., d, N), with the constants that centre its shift and log scale."""
    changes = weights @ _terms(latents[..., 1:, :])
    shift, log_scale = (changes - changes.mean(-1, keepdim=True)).unbind(-2)
    log_scale = log_scale.clamp(-_REACH, _REACH)
    moved = (latents[..., 0, :] - shift) * log_scale.exp()
    return torch.cat([latents[..., 1:, :], moved[..., None, :]], -2), log_scale


def _centred(layers: Tensor, latents: Tensor) -> Tensor:
    """Write those constants into the layers."""
    for weights in layers:
        weights[:, -1] -= (weights @ _terms(latents[1:])).mean(1)
        latents = _layer(latents, weights)[0]
    return layers


def _terms(others: Tensor) -> Tensor:
    """Map (..., d − 1, N) to themselves, their products and 1."""
    held = others.clamp(-_REACH, _REACH)
    first, second = torch.triu_indices(*held.shape[-2:-1] * 2)
    products = held[..., first, :] * held[..., second, :]
    return torch.cat([held, products, torch.ones_like(held[..., :1, :])], -2)


@cache
def _units(size: int) -> Tensor:
    terms = torch.tensor([1.0] * (size - 1) + [_SUBTLER] * (size * (size - 1) // 2) + [0.0])
    return torch.stack([terms, terms * _SUBTLER])


def _turns(count: int, size: int, planes: int, widest: int) -> Tensor:
    """Return (count, d, d) rotations in random planes. The first is none."""
    angles = torch.zeros(count, size, size)
    for angle in angles[1:]:
        for _ in range(planes):
            first, second = torch.randperm(size)[:2]
            angle[first, second] = (2 * torch.rand(()) - 1) * _WIDEST_TURNS[widest]
    return torch.matrix_exp(angles - angles.mT)


def _sizes(weights: Tensor) -> Tensor:
    return (weights.square() + 1e-4).sqrt().flatten(1).sum(1)


def _moments(values: Tensor) -> Tensor:
    centred = values - values.mean(0)
    return torch.stack([values.mean(0), centred.square().mean(0).sqrt().clamp(min=1e-9)])


@cache
def _kernel(bandwidth: float) -> Tensor:
    grid = torch.linspace(-_KERNEL_REACH, _KERNEL_REACH, _CELLS)
    # The floor keeps denormal numbers out of the product.
    return (-0.5 * ((grid[:, None] - grid) / bandwidth).square()).clamp(min=-30).softmax(1)
