"""The search for the simplest template that explains the sequences, and for a good start."""

from collections.abc import Iterator
from itertools import product
from operator import attrgetter

import torch
from attrs import evolve, frozen
from torch import Tensor

from seqdis.seqvae.factors.template.alignment import Aligner, Sample
from seqdis.seqvae.factors.template.learning import Fit, improve, refit, warped_design
from seqdis.seqvae.factors.template.template import Parameters, Template, legendre
from seqdis.seqvae.factors.template.tuning import Tuning

# The most numbers that each optional part may come to.
_MOST = {"warp": 4, "fade": 1, "taper": 2, "shape": 4, "pattern": 3}

_nats = attrgetter("nats")


@frozen(eq=False)
class Search:
    sample: Sample
    tuning: Tuning

    def starts(self, warps: int = 2, fades: int = 0, tapers: int = 0) -> Iterator[Fit]:
        """Yield a fit with these parts from each start."""
        values = self.sample.values - self.sample.values.mean(1, keepdim=True)
        # Over two steps, so that noise counts alike for all.
        smoothness = torch.cosine_similarity(values[:, 2:].flatten(1), values[:, :-2].flatten(1))
        order, channels = smoothness.argsort(), values.shape[2]
        usual = Parameters(
            *(torch.zeros(1, size) for size in (warps, channels, channels, fades, tapers, 0, 0))
        )._replace(gain=torch.ones(1, channels))
        starts = product(self.tuning.exemplars, enumerate(self.tuning.anchors))
        for quantile, (place, anchor) in starts:
            yield self._start(usual, int(order[int(quantile * len(order)) + place]), *anchor)

    def extend(self, fit: Fit) -> Fit:
        """Add the parts that earn their place, then start anew with those that move the optimum.

        Without an envelope, for one, a fading rhythm is best fitted a cycle off.
        """
        fit = self._grown(fit)
        own = fit.aligner.template.split(fit.parameters)
        warps, fades, tapers = (part.shape[1] for part in (own.warp, own.fade, own.taper))
        if warps + fades + tapers == 2:
            return fit
        # The first curve is one of the bent sequences, and it takes all bends to straighten it.
        warps = _MOST["warp"] if warps > 2 else 2
        fit = min(fit, self._anew(warps, fades, tapers), key=_nats)
        # Two envelopes blur each other's numbers, and the one that came first may now be idle.
        for one in [(fades, 0), (0, tapers)] if fades and tapers else []:
            simpler = self._anew(warps, *one)
            if simpler.nats < fit.nats + self.tuning.least_gain:
                return simpler
        return fit

    def _anew(self, warps: int, fades: int, tapers: int) -> Fit:
        return self._grown(min(self.starts(warps, fades, tapers), key=_nats))

    def _start(self, usual: Parameters, exemplar: int, anchor: float, deviation: float) -> Fit:
        sample, one = self.sample, self.sample.rows(slice(exemplar, exemplar + 1))
        template = Template.blank(usual, self.tuning.knots)
        template = refit(template, one, usual._replace(level=one.values.mean(1)).joined(), 0.02)
        aligner = Aligner(
            template=template,
            mean=usual.joined()[0],
            covariance=_first_covariance(usual, anchor, deviation, self.tuning),
            noise=0,
        )
        grid, size = self._grid(aligner.mean, anchor), sample.values[0].numel()
        for least in self.tuning.first_noises:
            aligner = evolve(aligner, noise=max(aligner.noise, least))
            rough = evolve(aligner, noise=aligner.noise * size / self.tuning.independent_steps)
            parameters = rough.starts(sample, grid, upright=True)[0]
            parameters = aligner.polish(sample, parameters, 2).parameters
            template = refit(aligner.template, sample, parameters, aligner.noise)
            noise = sample.errors(template.draw(parameters, sample.times)).mean().item() / size
            aligner = evolve(aligner, template=template, noise=noise + self.tuning.least_noise)
        spread = parameters.T.cov() + self.tuning.loosened**2 * torch.eye(len(aligner.mean))
        aligner = evolve(aligner, mean=parameters.mean(0), covariance=spread)
        return improve(aligner, sample, parameters, self.tuning.rounds[0], self.tuning)

    def _grid(self, usual: Tensor, anchor: float) -> Tensor:
        shift, rate = torch.cartesian_prod(
            torch.linspace(-1, 1, self.tuning.shifts) * self.tuning.widest_shift,
            (torch.linspace(-1, 1, self.tuning.stretches) * self.tuning.widest_stretch).exp(),
        ).T
        warps = torch.stack([shift * rate.clamp(min=1) - (rate - 1) * anchor, rate - 1], 1)
        return torch.cat([warps, usual[2:].expand(len(warps), -1)], 1)

    def _grown(self, fit: Fit) -> Fit:
        for _ in range(self.tuning.additions):
            plain = self._improved(fit.aligner, fit.parameters)
            fit = min(self._trials(fit), key=_nats)
            if fit.nats > plain.nats - self.tuning.least_gain:
                return plain
        return fit

    def _trials(self, fit: Fit) -> Iterator[Fit]:
        aligner, template = fit.aligner, fit.aligner.template
        own, size = template.split(fit.parameters), len(aligner.mean)
        for place, (name, part) in enumerate(own._asdict().items()):
            if part.shape[1] >= _MOST.get(name, 0):
                continue
            new = self._first_amounts(fit, name)
            added, end = new.shape[1], int(template.sizes[: place + 1].sum())
            order = [*range(end), *range(size, size + added), *range(end, size)]
            parameters = torch.cat([fit.parameters, new], 1)[:, order]
            covariance = torch.block_diag(
                2 * aligner.covariance + self.tuning.loosened**2 * torch.eye(size),
                torch.diag(new.var(0).clamp(min=self.tuning.new_spread**2)).double(),
            )
            growth = added * (torch.arange(len(own)) == place)
            larger = evolve(template, sizes=template.sizes + growth)
            if name == "pattern":
                knots = torch.nn.functional.pad(template.patterns.knots, (0, 0, 0, 1))
                larger = evolve(larger, patterns=evolve(template.patterns, knots=knots))
            larger = refit(larger, self.sample, parameters, aligner.noise)
            prior = {"mean": parameters.mean(0), "covariance": covariance[order][:, order]}
            yield self._improved(evolve(aligner, template=larger, **prior), parameters)

    def _first_amounts(self, fit: Fit, part: str) -> Tensor:
        """A new curve starts as the first principal component of what is left, in its own time."""
        sample, template = self.sample, fit.aligner.template
        if part not in ("shape", "pattern"):
            return torch.zeros(len(fit.parameters), 2 if part == "taper" else 1)
        left = (sample.values - template.draw(fit.parameters, sample.times)) * sample.observed
        if part == "shape":
            left = warped_design(template, sample, fit.parameters)[0].mT @ left
        scores = torch.linalg.svd((left - left.mean(0)).flatten(1), full_matrices=False).U
        return scores[:, :1] * len(left) ** 0.5

    def _improved(self, aligner: Aligner, parameters: Tensor) -> Fit:
        return improve(aligner, self.sample, parameters, self.tuning.rounds[1], self.tuning)


def _first_covariance(usual: Parameters, anchor: float, deviation: float, tuning: Tuning) -> Tensor:
    """The template's time at the anchor has the given deviation, whatever the other warps are."""
    warps, channels = usual.warp.shape[1], usual.gain.shape[1]
    spreads = torch.tensor(
        [deviation, *tuning.warp_spreads][:warps]
        + [tuning.gain_spread] * channels
        + [tuning.level_spread] * channels
        + [tuning.envelope_spread] * (usual.fade.shape[1] + usual.taper.shape[1])
    )
    mixing = torch.eye(len(spreads))
    mixing[0, 1:warps] = -legendre(torch.tensor([anchor]), warps)[0, 1:]
    return mixing * spreads**2 @ mixing.T
