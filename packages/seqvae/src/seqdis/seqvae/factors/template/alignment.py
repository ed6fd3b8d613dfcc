"""Alignment: the maximum a posteriori parameters of each sequence under a template."""

from typing import Annotated, NamedTuple

import torch
from attrs import frozen
from torch import Tensor

from seqdis.seqvae.factors.template.template import Template


class Sample(NamedTuple):
    """Values (N, L, C) at the times (L,), and how far each step was observed, (N, L, 1)."""

    values: Tensor
    observed: Tensor
    times: Tensor

    def rows(self, index: Tensor | slice) -> "Sample":
        return Sample(self.values[index], self.observed[index], self.times)

    def subsampled(self, most_values: int) -> "Sample":
        """Skip steps, for averaging them would attenuate high frequencies."""
        stride = max(1, min(self.values[0].numel() // most_values, len(self.times) // 64))
        return Sample(self.values[:, ::stride], self.observed[:, ::stride], self.times[::stride])

    def residuals(self, predicted: Tensor) -> Tensor:
        return (self.values - predicted) * self.observed.sqrt()

    def errors(self, predicted: Tensor) -> Tensor:
        """Return (N,) summed squared errors."""
        return self.residuals(predicted).square().sum((1, 2))


class Alignment(NamedTuple):
    """Parameters (N, D), −2 log posterior (N,) up to a constant, and its curvature (N, D, D)."""

    parameters: Tensor
    cost: Tensor
    precision: Tensor

    def or_better(self, other: "Alignment") -> "Alignment":
        better = other.cost < self.cost
        return Alignment(
            other.parameters.where(better[:, None], self.parameters),
            other.cost.where(better, self.cost),
            other.precision.where(better[:, None, None], self.precision),
        )


@frozen(kw_only=True, eq=False)
class Aligner:
    """A template, a Gaussian prior of its parameters, and the variance of the noise."""

    template: Annotated[Template, "template"]
    mean: Annotated[Tensor, "mean"]
    covariance: Annotated[Tensor, "covariance"]
    noise: Annotated[float, "noise"]

    def starts(
        self, sample: Sample, candidates: Tensor, count: int = 1, *, positive: bool = False
    ) -> list[Tensor]:
        """Give each sequence the `count` candidates (R, D) that fit best, at any gain and level.

        `positive` forbids a negative gain, with which an oscillation also fits half a cycle off.
        """
        parts = self.template.split(candidates)
        parts = parts._replace(level=torch.zeros_like(parts.level))
        rest, whole = (
            self.template.predict(parts._replace(gain=parts.gain * 0 + gain).joined(), sample.times)
            for gain in (0, 1)
        )
        unit = whole - rest
        values, plain, shape = (x - x.mean(1, keepdim=True) for x in (sample.values, rest, unit))
        typical = self.template.split(self.mean[None])
        ridge = self.noise / self.template.split(self.covariance.diagonal()[None].float()).gain
        energy = shape.square().sum(1) + ridge
        overlap = torch.einsum("nlc,rlc->nrc", values, shape)
        overlap += ridge * typical.gain - (plain * shape).sum(1)
        overlap = overlap.clamp(min=0) if positive else overlap
        explained = (overlap.square() / energy).sum(2) - plain.square().sum((1, 2))
        explained += 2 * values.flatten(1) @ plain.flatten(1).T
        warps = parts.warp.shape[1]
        prior = self.covariance[:warps, :warps].double().inverse()
        prior_cost = _distances(parts.warp - typical.warp, prior)
        found = []
        for best in (explained / self.noise - prior_cost).topk(count).indices.T:
            gain = overlap[torch.arange(len(best)), best] / energy[best]
            level = (sample.values - unit[best] * gain[:, None] - rest[best]).mean(1)
            chosen = self.template.split(candidates[best])
            found.append(chosen._replace(gain=gain, level=level).joined())
        return found

    def gauss_newton(self, sample: Sample, parameters: Tensor, steps: int) -> Alignment:
        """Take Levenberg–Marquardt steps."""
        prior = self.covariance.double().inverse()
        damping = torch.full((len(parameters), 1), 1e-3)
        root = (sample.observed / self.noise).sqrt()
        for _ in range(steps):
            predicted, jacobian = self.template.with_jacobian(parameters, sample.times)
            jacobian = (jacobian * root[..., None]).flatten(1, 2).double()
            residuals = ((sample.values - predicted) * root).flatten(1)[..., None].double()
            precision = jacobian.mT @ jacobian + prior
            gradient = (jacobian.mT @ residuals)[..., 0] - (parameters - self.mean).double() @ prior
            damped = precision + torch.diag_embed(precision.diagonal(0, 1, 2) * damping)
            moved = parameters + torch.linalg.solve(damped, gradient).float()
            before = Alignment(
                parameters, self._cost(sample, parameters, predicted, prior), precision
            )
            cost = self._cost(sample, moved, self.template.predict(moved, sample.times), prior)
            reached = before.or_better(Alignment(moved, cost, precision))
            damping *= torch.where(cost < before.cost, 0.1, 30)[:, None]
            parameters = reached.parameters
        return reached

    def _cost(self, sample: Sample, parameters: Tensor, predicted: Tensor, prior: Tensor) -> Tensor:
        prior_cost = _distances(parameters - self.mean, prior)
        return sample.errors(predicted) / self.noise + prior_cost


def _distances(offsets: Tensor, precision: Tensor) -> Tensor:
    """Return the squared Mahalanobis lengths of (N, D)."""
    return (offsets.double() @ precision * offsets).sum(1).float()
