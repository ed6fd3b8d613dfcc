"""Finding the parameters with which a template draws each sequence."""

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

    def thinned(self, most_values: int) -> "Sample":
        """Skip steps, for averaging them would shrink the faster rhythms."""
        stride = max(1, min(self.values[0].numel() // most_values, len(self.times) // 64))
        return Sample(self.values[:, ::stride], self.observed[:, ::stride], self.times[::stride])

    def errors(self, drawn: Tensor) -> Tensor:
        """Return (N,) summed squared errors."""
        return ((self.values - drawn).square() * self.observed).sum((1, 2))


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
        self, sample: Sample, candidates: Tensor, count: int = 1, *, upright: bool = False
    ) -> list[Tensor]:
        """Give each sequence the `count` candidates (R, D) that fit best, at any gain and level.

        `upright` forbids a negative gain, with which a rhythm also fits half a cycle off.
        """
        own = self.template.split(candidates)
        own = own._replace(level=torch.zeros_like(own.level))
        rest, whole = (
            self.template.draw(own._replace(gain=own.gain * 0 + gain).joined(), sample.times)
            for gain in (0, 1)
        )
        unit = whole - rest
        values, plain, shape = (x - x.mean(1, keepdim=True) for x in (sample.values, rest, unit))
        usual = self.template.split(self.mean[None])
        stiffness = self.noise / self.template.split(self.covariance.diagonal()[None].float()).gain
        energy = shape.square().sum(1) + stiffness
        overlap = torch.einsum("nlc,rlc->nrc", values, shape)
        overlap += stiffness * usual.gain - (plain * shape).sum(1)
        overlap = overlap.clamp(min=0) if upright else overlap
        explained = (overlap.square() / energy).sum(2) - plain.square().sum((1, 2))
        explained += 2 * values.flatten(1) @ plain.flatten(1).T
        warps = own.warp.shape[1]
        prior = self.covariance[:warps, :warps].double().inverse()
        surprise = _distances(own.warp - usual.warp, prior)
        found = []
        for best in (explained / self.noise - surprise).topk(count).indices.T:
            gain = overlap[torch.arange(len(best)), best] / energy[best]
            level = (sample.values - unit[best] * gain[:, None] - rest[best]).mean(1)
            chosen = self.template.split(candidates[best])
            found.append(chosen._replace(gain=gain, level=level).joined())
        return found

    def polish(self, sample: Sample, parameters: Tensor, steps: int) -> Alignment:
        """Take damped Gauss–Newton steps, each only where it lowers the cost."""
        prior = self.covariance.double().inverse()
        damping = torch.full((len(parameters), 1), 1e-3)
        root = (sample.observed / self.noise).sqrt()
        for _ in range(steps):
            drawn, jacobian = self.template.with_jacobian(parameters, sample.times)
            jacobian = (jacobian * root[..., None]).flatten(1, 2).double()
            missed = ((sample.values - drawn) * root).flatten(1)[..., None].double()
            precision = jacobian.mT @ jacobian + prior
            pull = (jacobian.mT @ missed)[..., 0] - (parameters - self.mean).double() @ prior
            damped = precision + torch.diag_embed(precision.diagonal(0, 1, 2) * damping)
            moved = parameters + torch.linalg.solve(damped, pull).float()
            before = Alignment(parameters, self._cost(sample, parameters, drawn, prior), precision)
            cost = self._cost(sample, moved, self.template.draw(moved, sample.times), prior)
            reached = before.or_better(Alignment(moved, cost, precision))
            damping *= torch.where(cost < before.cost, 0.1, 30)[:, None]
            parameters = reached.parameters
        return reached

    def _cost(self, sample: Sample, parameters: Tensor, drawn: Tensor, prior: Tensor) -> Tensor:
        surprise = _distances(parameters - self.mean, prior)
        return sample.errors(drawn) / self.noise + surprise


def _distances(offsets: Tensor, precision: Tensor) -> Tensor:
    """Return the squared Mahalanobis lengths of (N, D)."""
    return (offsets.double() @ precision * offsets).sum(1).float()
