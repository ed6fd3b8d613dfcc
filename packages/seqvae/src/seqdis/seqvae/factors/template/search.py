"""Model selection for a template: restarts, and forward selection of its optional parts."""

from collections.abc import Iterator
from itertools import product
from operator import attrgetter

import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.seqvae.factors.template.alignment import Aligner, Sample
from seqdis.seqvae.factors.template.em import (
    Estimate,
    expectation_maximisation,
    refit,
    warped_design,
)
from seqdis.seqvae.factors.template.hyperparameters import Hyperparameters
from seqdis.seqvae.factors.template.template import Parameters, Template, legendre

# The most parameters of each optional part.
_MAX = {"warp": 4, "fade": 1, "taper": 2, "shape": 4, "pattern": 3}

_cost = attrgetter("cost")


@frozen(eq=False)
class Search:
    sample: Sample
    options: Hyperparameters

    def starts(self, warps: int = 2, fades: int = 0, tapers: int = 0) -> Iterator[Estimate]:
        """Yield a fit with these parts from each start."""
        values = self.sample.values - self.sample.values.mean(1, keepdim=True)
        # Over two steps, so that noise counts alike for all.
        smoothness = torch.cosine_similarity(values[:, 2:].flatten(1), values[:, :-2].flatten(1))
        order, channels = smoothness.argsort(), values.shape[2]
        typical = Parameters(
            *(torch.zeros(1, size) for size in (warps, channels, channels, fades, tapers, 0, 0))
        )._replace(gain=torch.ones(1, channels))
        starts = product(self.options.exemplars, enumerate(self.options.anchors))
        for quantile, (place, anchor) in starts:
            yield self._start(typical, int(order[int(quantile * len(order)) + place]), *anchor)

    def extend(self, fit: Estimate) -> Estimate:
        """Add parts while the evidence rises, then restart with those that move the optimum.

        Without an envelope, for example, a damped oscillation is best fitted a cycle off.
        """
        fit = self._with_parts(fit)
        parts = fit.aligner.template.split(fit.parameters)
        warps, fades, tapers = (part.shape[1] for part in (parts.warp, parts.fade, parts.taper))
        if warps + fades + tapers == 2:
            return fit
        # The first curve is one of the bent sequences, and it takes all bends to straighten it.
        warps = _MAX["warp"] if warps > 2 else 2
        fit = min(fit, self._restarted(warps, fades, tapers), key=_cost)
        # Two envelopes are confounded, and the one that came first may now be redundant.
        for one in [(fades, 0), (0, tapers)] if fades and tapers else []:
            simpler = self._restarted(warps, *one)
            if simpler.cost < fit.cost + self.options.least_gain:
                return simpler
        return fit

    def _restarted(self, warps: int, fades: int, tapers: int) -> Estimate:
        return self._with_parts(min(self.starts(warps, fades, tapers), key=_cost))

    def _start(
        self, typical: Parameters, exemplar: int, anchor: float, deviation: float
    ) -> Estimate:
        sample, one = self.sample, self.sample.rows(slice(exemplar, exemplar + 1))
        template = Template.blank(typical, self.options.knots)
        template = refit(template, one, typical._replace(level=one.values.mean(1)).joined(), 0.02)
        aligner = Aligner(
            template=template,
            mean=typical.joined()[0],
            covariance=_first_covariance(typical, anchor, deviation, self.options),
            noise=0,
        )
        grid, size = self._grid(aligner.mean, anchor), sample.values[0].numel()
        for least in self.options.first_noises:
            aligner = evolve(aligner, noise=max(aligner.noise, least))
            rough = evolve(aligner, noise=aligner.noise * size / self.options.independent_steps)
            parameters = rough.starts(sample, grid, positive=True)[0]
            parameters = aligner.gauss_newton(sample, parameters, 2).parameters
            template = refit(aligner.template, sample, parameters, aligner.noise)
            noise = sample.errors(template.predict(parameters, sample.times)).mean().item() / size
            aligner = evolve(aligner, template=template, noise=noise + self.options.least_noise)
        spread = parameters.T.cov() + self.options.added_spread**2 * torch.eye(len(aligner.mean))
        aligner = evolve(aligner, mean=parameters.mean(0), covariance=spread)
        return expectation_maximisation(
            aligner, sample, parameters, self.options.rounds[0], self.options
        )

    def _grid(self, typical: Tensor, anchor: float) -> Tensor:
        shift, rate = torch.cartesian_prod(
            torch.linspace(-1, 1, self.options.shifts) * self.options.widest_shift,
            (torch.linspace(-1, 1, self.options.stretches) * self.options.widest_stretch).exp(),
        ).T
        warps = torch.stack([shift * rate.clamp(min=1) - (rate - 1) * anchor, rate - 1], 1)
        return torch.cat([warps, typical[2:].expand(len(warps), -1)], 1)

    def _with_parts(self, fit: Estimate) -> Estimate:
        for _ in range(self.options.additions):
            plain = self._fitted(fit.aligner, fit.parameters)
            fit = min(self._trials(fit), key=_cost)
            if fit.cost > plain.cost - self.options.least_gain:
                return plain
        return fit

    def _trials(self, fit: Estimate) -> Iterator[Estimate]:
        aligner, template = fit.aligner, fit.aligner.template
        parts, size = template.split(fit.parameters), len(aligner.mean)
        for place, (name, part) in enumerate(parts._asdict().items()):
            if part.shape[1] >= _MAX.get(name, 0):
                continue
            new = self._first_amounts(fit, name)
            added, end = new.shape[1], int(template.sizes[: place + 1].sum())
            order = [*range(end), *range(size, size + added), *range(end, size)]
            parameters = torch.cat([fit.parameters, new], 1)[:, order]
            covariance = torch.block_diag(
                2 * aligner.covariance + self.options.added_spread**2 * torch.eye(size),
                torch.diag(new.var(0).clamp(min=self.options.new_spread**2)).double(),
            )
            growth = added * (torch.arange(len(parts)) == place)
            larger = evolve(template, sizes=template.sizes + growth)
            if name == "pattern":
                knots = torch.nn.functional.pad(template.patterns.knots, (0, 0, 0, 1))
                larger = evolve(larger, patterns=evolve(template.patterns, knots=knots))
            larger = refit(larger, self.sample, parameters, aligner.noise)
            prior = {"mean": parameters.mean(0), "covariance": covariance[order][:, order]}
            yield self._fitted(evolve(aligner, template=larger, **prior), parameters)

    def _first_amounts(self, fit: Estimate, part: str) -> Tensor:
        """A new curve starts as the first principal component of the residuals, in its own time."""
        sample, template = self.sample, fit.aligner.template
        if part not in ("shape", "pattern"):
            return torch.zeros(len(fit.parameters), 2 if part == "taper" else 1)
        left = (sample.values - template.predict(fit.parameters, sample.times)) * sample.observed
        if part == "shape":
            left = warped_design(template, sample, fit.parameters)[0].mT @ left
        scores = torch.linalg.svd((left - left.mean(0)).flatten(1), full_matrices=False).U
        return scores[:, :1] * len(left) ** 0.5

    def _fitted(self, aligner: Aligner, parameters: Tensor) -> Estimate:
        return expectation_maximisation(
            aligner, self.sample, parameters, self.options.rounds[1], self.options
        )


def _first_covariance(
    typical: Parameters, anchor: float, deviation: float, options: Hyperparameters
) -> Tensor:
    """The template's time at the anchor has the given deviation, whatever the other warps are."""
    warps, channels = typical.warp.shape[1], typical.gain.shape[1]
    spreads = torch.tensor(
        [deviation, *options.warp_spreads][:warps]
        + [options.gain_spread] * channels
        + [options.level_spread] * channels
        + [options.envelope_spread] * (typical.fade.shape[1] + typical.taper.shape[1])
    )
    mixing = torch.eye(len(spreads))
    mixing[0, 1:warps] = -legendre(torch.tensor([anchor]), warps)[0, 1:]
    return mixing * spreads**2 @ mixing.T
