"""Nonlinear independent component analysis: fits the flow with the least total correlation.

Total correlation is Σⱼ H(zⱼ) − H(z), and an invertible map changes H(z) by its mean log Jacobian.
So kernel estimates of entropies in one dimension are enough to tell what a map gains.
"""

from functools import cache
from itertools import combinations
from typing import NamedTuple, Self

import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.seqvae.factors.coders import Coordinates
from seqdis.seqvae.factors.flow import (
    CLIP,
    Flow,
    Ratio,
    divisor,
    moments_of,
    quadratic_terms,
    standardising,
)

_MAX_FACTORS = 8
_LAYERS_FOR_A_LATENT = 2
_LEARNING_RATE = 0.04
# In standard deviations. A wide kernel finds the basin, and a narrow one removes what still leaks.
_WIDE, _NARROW = 0.35, 0.12
_CELLS, _GRID_LIMIT = 256, 5.0
# L1 penalties, in nats over the whole sample. With less, the layers fit its chance gaps. Gaussian
# factors fit at any angle, so the penalty on mixing keeps the axes that they had.
_LAYER_PENALTY, _MIXING_PENALTY = 15, 2
# The scale of a product's weight against a latent's, and of a log scale's against a shift's.
_HIGHER_ORDER = 0.4
# Input noise, in bandwidths. Without it a flow could gain volume at exact levels only.
_JITTER = 0.3
# The largest angles of the random rotations in the first round, and in later ones.
_FIRST_ANGLE, _LATER_ANGLE = 0.5, 0.8
# In nats for each sequence, and over the whole sample.
_MIN_RATIO_GAIN, _RATIO_PENALTY = 0.1, 10
_ORTHOGONALITY = 1.0
# Of each posterior: for training, and for the search for ratios.
_SAMPLES, _RATIO_SAMPLES = 32, 4


@frozen(kw_only=True)
class Budget:
    """Each round trains so many perturbed copies of the best flow so far, for so many steps."""

    rounds: int = 6
    restarts: int = 20
    steps: int = 200

    def within(self, steps: int) -> Self:
        """Search less in a run that is cut to so few steps."""
        return evolve(
            self,
            steps=min(self.steps, steps),
            rounds=min(self.rounds, 1 + steps // 300),
            restarts=min(self.restarts, 4 + steps // 50),
        )


class _Trained(NamedTuple):
    cost: float
    mixing: Tensor
    layers: Tensor


def is_underdetermined(posteriors: Coordinates) -> bool:
    """Whether the sample is too small to show independence: that takes a point in each orthant."""
    count, size = posteriors.mean.shape
    return size > _MAX_FACTORS or count < 2**size


def fit_flow(posteriors: Coordinates, metric: Tensor, budget: Budget) -> Flow:
    """Return the flow under which samples of the posteriors (N, d) are most independent.

    Latents that are too many to be factors are only mixed linearly, and their effects on the data
    are kept nearly orthogonal, as in independent mechanism analysis (Gresele et al. 2021).

    Args:
        metric: (d, d) the mean JᵀJ, for the Jacobian J of a sequence in the coordinates.
    """
    flow, size = standardising(posteriors.mean), posteriors.mean.shape[1]
    if size < 2:
        return flow
    metric = metric * flow.moments[0, 1] * flow.moments[0, 1, :, None]
    samples = posteriors.samples(_SAMPLES).flatten(0, 1)
    if is_underdetermined(posteriors):
        mixing, layers = _search(flow(samples), budget, metric=metric.float())
    else:
        unmixing, _ = _search(flow(samples), evolve(budget, rounds=min(budget.rounds, 2)))
        unmixed = unmixing @ flow(samples[: _RATIO_SAMPLES * len(posteriors.mean)]).T
        if ratios := _ratios(unmixed.float(), _effects(unmixing, metric), len(posteriors.mean)):
            flow = evolve(flow, unmixing=unmixing, ratios=ratios)
        mixing, layers = _search(flow(samples), budget, depth=_LAYERS_FOR_A_LATENT * size)
    flow = evolve(flow, mixing=mixing, layers=layers)
    return evolve(flow, moments=torch.stack([flow.moments[0], moments_of(flow(posteriors.mean))]))


def _search(
    samples: Tensor, budget: Budget, *, depth: int = 0, metric: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return the mixing and the layers for samples (S·N, d), by iterated local search."""
    points, size = samples.T.float(), samples.shape[1]
    variances, axes = torch.linalg.eigh(points.cov())
    whitener = axes * variances.clamp(min=1e-6).rsqrt() @ axes.T
    white = whitener @ points
    if metric is not None:
        metric = whitener.inverse() @ metric @ whitener.inverse()
    best = _Trained(torch.inf, torch.eye(size), torch.zeros(depth, *_weight_scales(size).shape))
    for done in range(budget.rounds):
        mixing = _perturbed(best.mixing, white, budget.restarts, first=not done)
        layers = best.layers.repeat(budget.restarts, 1, 1, 1)
        # Layers that suit a wrong basin would lead back to it.
        layers[budget.restarts // 2 :] *= 0.3
        trained = _train(white.view(size, _SAMPLES, -1), mixing, layers, metric, budget.steps)
        best = min(best, trained, key=lambda each: each.cost)
    layers = _with_constants(best.layers * _weight_scales(size), best.mixing @ white)
    return (best.mixing @ whitener).double(), layers.double()


def entropy(values: Tensor, bandwidth: float) -> Tensor:
    """Return, up to a constant, the entropy of each row of (R, N), by a binned Gaussian kernel."""
    centred = values - values.mean(1, keepdim=True)
    spread = centred.square().mean(1, keepdim=True).clamp(min=1e-12).sqrt()
    position = (centred / spread + _GRID_LIMIT) * ((_CELLS - 1) / (2 * _GRID_LIMIT))
    position = position.clamp(0, _CELLS - 1.01)
    cell, above = position.long(), position.frac()
    counts = values.new_zeros(len(values), _CELLS)
    counts = counts.scatter_add_(1, cell, 1 - above).scatter_add_(1, cell + 1, above)
    density = (counts @ _kernel(bandwidth) / values.shape[1]).clamp(min=1e-12)
    return spread[:, 0].log() - (density * density.log()).sum(1)


def _ratios(latents: Tensor, effects: Tensor, count: int) -> tuple[Ratio, ...]:
    """Search a grid, for no gradient leads a divisor across zero.

    (a, a·s) is made independent by either division. The one with more effect is taken to be a.
    """
    offsets, found = torch.linspace(-1, 1, 21), []
    pairs = list(combinations(effects.argsort().tolist(), 2))
    while pairs:
        targets, sources = latents[torch.tensor(pairs).T]
        divisors = divisor(sources[:, None] - offsets[:, None])
        ratios = targets[:, None] / divisors
        after = entropy(ratios.flatten(0, 1), _NARROW).view(len(pairs), -1)
        gains = entropy(targets, _NARROW)[:, None] - after - divisors.abs().log().mean(2)
        # The mixing will gain as much from a correlation. Heavy tails mean a division by zero.
        correlations = latents.corrcoef()[tuple(torch.tensor(pairs).T)]
        gains += (1 - correlations.square()).clamp(min=1e-9).log()[:, None] / 2
        gains = gains.where(_kurtosis(ratios) < 3, 0)
        if gains.max() < _MIN_RATIO_GAIN + _RATIO_PENALTY / count:
            break
        pair, offset = divmod(int(gains.argmax()), len(offsets))
        found.append(Ratio(*pairs[pair], offsets[offset].item()))
        pairs = [each for each in pairs if found[-1].target not in each]
    return tuple(found)


@torch.enable_grad()
def _train(
    samples: Tensor, mixing: Tensor, layers: Tensor, metric: Tensor | None, steps: int
) -> _Trained:
    """Train R flows at once on whitened samples of each posterior, (d, S, N). Return the best."""
    size, draws, count = samples.shape
    parameters = [mixing.requires_grad_(), layers.requires_grad_()]
    optimizer = torch.optim.Adam(parameters, betas=(0.9, 0.95))
    for step in range(steps):
        progress = (step + 1) / steps
        bandwidth = round(_WIDE * (_NARROW / _WIDE) ** progress, 2)
        points = samples[:, torch.randint(draws, (count,)), torch.arange(count)]
        latents = mixing @ (points + _JITTER * bandwidth * torch.randn_like(points))
        log_jacobian = mixing.slogdet().logabsdet
        # The cost ignores the latents' scales, but the layers do not.
        drift = latents.std(2).log().square().sum(1)
        for weights in (layers * _weight_scales(size)).unbind(1):
            latents, log_scale = _layer(latents, weights)
            log_jacobian = log_jacobian + log_scale.mean(1)
        cost = entropy(latents.flatten(0, 1), bandwidth).view(-1, size).sum(1) - log_jacobian
        penalty = _LAYER_PENALTY * _l1(layers)
        penalty = penalty + _MIXING_PENALTY * _l1(mixing * (1 - torch.eye(size)))
        cost = cost + progress * penalty / count
        if metric is not None:
            cost = cost + _ORTHOGONALITY * _non_orthogonality(mixing, metric)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 2.5 * (1 - progress))
        optimizer.zero_grad()
        (cost + drift).sum().backward()
        optimizer.step()
    best = cost.argmin()
    return _Trained(cost[best].item(), mixing[best].detach(), layers[best].detach())


def _non_orthogonality(mixing: Tensor, metric: Tensor) -> Tensor:
    """Up to a constant, the slack in Hadamard's inequality for the latents' effects on the data."""
    return _effects(mixing, metric).clamp(min=1e-12).log().sum(1) / 2 + mixing.slogdet().logabsdet


def _effects(mixing: Tensor, metric: Tensor) -> Tensor:
    """Map (..., d, d) to (..., d), the squared change of a sequence with a unit of each latent."""
    columns = mixing.inverse()
    return (columns * (metric @ columns)).sum(-2)


def _layer(latents: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Apply a layer to (..., d, N), with the constants that centre its shift and log scale."""
    changes = weights @ quadratic_terms(latents[..., 1:, :])
    shift, log_scale = (changes - changes.mean(-1, keepdim=True)).unbind(-2)
    log_scale = log_scale.clamp(-CLIP, CLIP)
    moved = (latents[..., 0, :] - shift) * log_scale.exp()
    return torch.cat([latents[..., 1:, :], moved[..., None, :]], -2), log_scale


def _with_constants(layers: Tensor, latents: Tensor) -> Tensor:
    """Write those constants into the layers."""
    for weights in layers:
        weights[:, -1] -= (weights @ quadratic_terms(latents[1:])).mean(1)
        latents = _layer(latents, weights)[0]
    return layers


@cache
def _weight_scales(size: int) -> Tensor:
    terms = torch.tensor([1.0] * (size - 1) + [_HIGHER_ORDER] * (size * (size - 1) // 2) + [0.0])
    return torch.stack([terms, terms * _HIGHER_ORDER])


def _perturbed(mixing: Tensor, white: Tensor, count: int, *, first: bool) -> Tensor:
    """Return (count, d, d): the mixing, and random rotations of it.

    At first they turn many planes. Later each turns one, of latents whose squares correlate most.
    """
    size = len(mixing)
    planes = torch.combinations(torch.arange(size))
    dependence = (mixing @ white).square().corrcoef()[tuple(planes.T)].abs()
    planes, angles = planes[dependence.argsort(descending=True)], torch.zeros(count, size, size)
    for index, angle in enumerate(angles[1:]):
        chosen = torch.randint(len(planes), (size + 1,)) if first else [index % len(planes)]
        amounts = torch.empty(len(chosen)).uniform_(-1, 1)
        angle[tuple(planes[chosen].T)] = amounts * (_FIRST_ANGLE if first else _LATER_ANGLE)
    return torch.matrix_exp(angles - angles.mT) @ mixing


def _kurtosis(values: Tensor) -> Tensor:
    squares = (values - values.mean(-1, keepdim=True)).square()
    return squares.square().mean(-1) / squares.mean(-1).square().clamp(min=1e-12)


def _l1(weights: Tensor) -> Tensor:
    return (weights.square() + 1e-4).sqrt().flatten(1).sum(1)


@cache
def _kernel(bandwidth: float) -> Tensor:
    grid = torch.linspace(-_GRID_LIMIT, _GRID_LIMIT, _CELLS)
    # The floor keeps denormal numbers out of the product.
    return (-0.5 * ((grid[:, None] - grid) / bandwidth).square()).clamp(min=-30).softmax(1)
