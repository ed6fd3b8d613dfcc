"""Expectation maximisation of a template, its prior and the noise."""

import math
from typing import NamedTuple

import torch
from attrs import evolve
from torch import Tensor

from seqdis.seqvae.factors.template.alignment import Aligner, Sample
from seqdis.seqvae.factors.template.hyperparameters import Hyperparameters
from seqdis.seqvae.factors.template.splines import Splines, basis, fit_knots
from seqdis.seqvae.factors.template.template import Template, envelope, warp


class Estimate(NamedTuple):
    """An aligner, each sequence's parameters, and the mean negative log evidence in nats."""

    aligner: Aligner
    parameters: Tensor
    cost: float


def expectation_maximisation(
    aligner: Aligner, sample: Sample, parameters: Tensor, rounds: int, options: Hyperparameters
) -> Estimate:
    """Align and refit in turns. The cost is Laplace's approximation of the evidence."""
    count, _, channels = sample.values.shape
    values = sample.observed.sum().item() * channels / count
    for done in range(rounds):
        found = aligner.gauss_newton(sample, parameters, 2)
        if done % options.restart_every == 1:
            # A sequence in a local minimum, such as a cycle off, restarts from another's.
            others = found.parameters[torch.randperm(count)[: count // 2]]
            found = found.or_better(
                aligner.gauss_newton(sample, aligner.starts(sample, others)[0], 3)
            )
        parameters, prior = found.parameters, aligner.covariance.double()
        cost = (found.cost + found.precision.logdet()).mean() + prior.logdet()
        cost = (cost + values * math.log(aligner.noise)) / 2
        posterior = found.precision.inverse().mean(0)
        fitted = len(prior) - (posterior * prior.inverse()).sum().item()
        template = refit(aligner.template, sample, parameters, aligner.noise)
        error = sample.errors(template.predict(parameters, sample.times)).mean().item()
        aligner = Aligner(
            template=template,
            mean=parameters.mean(0),
            covariance=parameters.T.double().cov() + posterior + 1e-6 * torch.eye(len(prior)),
            noise=(error + aligner.noise * fitted) / values + options.least_noise,
        )
    # Akaike's penalty for the curves, which the evidence of the sequences does not count.
    curves = template.curves.count + template.patterns.count + (template.patterns.count > 1)
    penalty = curves * min(len(template.curves.knots), len(sample.times)) * channels / count
    return Estimate(
        aligner, parameters, cost.item() + penalty + options.parameter_cost * len(prior)
    )


def refit(template: Template, sample: Sample, parameters: Tensor, noise: float) -> Template:
    """Return the curves, then the patterns, that fit best with these parameters."""
    parts, root = template.split(parameters), sample.observed.sqrt()
    channels = sample.values.shape[2]
    design, span = warped_design(template, sample, parameters)
    amounts = torch.cat([parts.gain[:, None], parts.shape[..., None].expand(-1, -1, channels)], 1)
    targets = sample.values - template.added(parts, sample.times)
    curves = Splines(fit_knots(design, amounts, targets * root, noise), span)
    template = evolve(template, curves=curves)
    if not parts.pattern.shape[1]:
        return template
    span, knots = template.patterns.span, len(template.patterns.knots)
    blank = evolve(
        template, patterns=Splines(torch.zeros(knots, 1 + parts.pattern.shape[1], 1), span)
    )
    targets = sample.values - blank.predict(parameters, sample.times)
    amounts = torch.cat([torch.ones(len(parameters), 1), parts.pattern], 1)
    amounts = amounts[..., None].expand(-1, -1, channels)
    design = basis(sample.times, span, knots) * root
    return evolve(
        template, patterns=Splines(fit_knots(design, amounts, targets * root, noise), span)
    )


def warped_design(template: Template, sample: Sample, parameters: Tensor) -> tuple[Tensor, Tensor]:
    """Return each knot's weight in each step, (N, L, M), over a span that covers the sequences."""
    parts = template.split(parameters)
    warped = warp(parts, sample.times)
    span = torch.stack([warped[:, 0].quantile(0.01) - 0.05, warped[:, -1].quantile(0.99) + 0.05])
    weight = envelope(parts, sample.times, warped) * sample.observed.sqrt()
    return basis(warped, span, len(template.curves.knots)) * weight, span
