"""A template as a `Coder` of whole series, and the test of whether it fits the data."""

from functools import reduce
from itertools import chain, islice
from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor

from seqdis.seqvae.factors.coders import Coordinates
from seqdis.seqvae.factors.template.alignment import Aligner, Alignment, Sample
from seqdis.seqvae.factors.template.em import Estimate, expectation_maximisation
from seqdis.seqvae.factors.template.hyperparameters import Hyperparameters
from seqdis.seqvae.factors.template.search import Search
from seqdis.seqvae.papers.favae.resampling import Resampled, stacked_on_cpu

_ROWS_PER_CHUNK = 256
_STARTS = 3
# A smaller share of the variance is the template's own misfit.
_MAX_STRUCTURE = 0.02
# Resampled noise is not quite white.
_TIMES_WHITE = 3


@frozen(kw_only=True, eq=False)
class TemplateCoder:
    """Maps series (N, L, C) to the parameters of a template, and back, on the CPU.

    Attributes:
        centre: (C,) the mean of each channel.
        axes: (C, c) what a unit of each of the template's channels is in the data.
        candidates: (R, D) parameters from which an alignment may start.
        most_values: A longer sequence is aligned by about this many of its values.
    """

    centre: Annotated[Tensor, "centre"]
    axes: Annotated[Tensor, "axes"]
    aligner: Annotated[Aligner, "aligner"]
    candidates: Annotated[Tensor, "candidates"]
    most_values: Annotated[int, "most_values"]

    def encode(self, span: Resampled) -> Coordinates:
        sample = _sample(*stacked_on_cpu([span]), self.centre, self.axes).subsampled(
            self.most_values
        )
        found = _aligned(self.aligner, sample, self.candidates)
        return Coordinates(found.parameters.double(), found.precision.inverse())

    def decode(self, coordinates: Tensor, length: int) -> Tensor:
        predicted = self.aligner.template.predict(
            coordinates.float(), torch.linspace(-1, 1, length)
        )
        return self.centre + predicted @ self.axes.T

    def metric(self, coordinates: Tensor, length: int) -> Tensor:
        times = torch.linspace(-1, 1, min(length, self.most_values // self.axes.shape[1]))
        jacobian = self.aligner.template.with_jacobian(coordinates.float(), times)[1]
        jacobian = (jacobian * self.axes.norm(dim=0)[:, None]).flatten(1, 2)
        return jacobian.mT @ jacobian * (length / len(times))


def find_template(
    values: Tensor, observed: Tensor, options: Hyperparameters
) -> TemplateCoder | None:
    """Return a template of the series (N, L, C), if it beats PCA and leaves only noise."""
    count, length, channels = values.shape
    spread = (values - values.mean(0)).std()
    if count < options.fewest_sequences or length < options.fewest_steps or not spread > 1e-4:
        return None
    centre, axes = values.mean((0, 1)), torch.eye(channels) * spread
    if channels > options.channels:
        axes = torch.linalg.eigh(values.flatten(0, 1).T.cov())[1][:, -options.channels :] * spread
    sample = _sample(values, observed, centre, axes).subsampled(options.fitted_values)
    few = sample.rows(torch.randperm(count)[: options.searched_sequences]).subsampled(
        options.searched_values
    )
    search = Search(few, options)
    starts = search.starts()
    first_starts = list(islice(starts, options.first_starts))
    if all(_error_over_pca(each, few) > options.most_at_first for each in first_starts):
        return None
    fit = min(chain(first_starts, starts), key=lambda each: each.cost)
    if _error_over_pca(fit, few) > options.most_before_parts:
        return None
    fit = search.extend(fit)
    if _error_over_pca(fit, few) > options.most_at_last:
        return None
    found = _aligned(fit.aligner, sample, _candidates(fit, options))
    fit = expectation_maximisation(
        fit.aligner, sample, found.parameters, options.rounds[2], options
    )
    if _has_structure(
        sample.residuals(fit.aligner.template.predict(fit.parameters, sample.times)), sample.values
    ):
        return None
    return TemplateCoder(
        centre=centre,
        axes=axes,
        aligner=fit.aligner,
        candidates=_candidates(fit, options),
        most_values=options.fitted_values,
    )


def _has_structure(residuals: Tensor, values: Tensor) -> bool:
    """Whether the residuals of the series (N, L, C) are more than white noise."""
    residuals = residuals - residuals.mean(0)
    standard = (residuals / residuals.std((0, 1)).clamp(min=1e-9)).flatten(1)
    variances = torch.linalg.svdvals(standard).square()
    # The largest eigenvalue of white noise, by Marchenko and Pastur.
    of_noise = sum(size**0.5 for size in standard.shape) ** 2
    share = variances[variances > _TIMES_WHITE * of_noise].sum() / residuals.numel()
    return bool(share * residuals.var(0).sum() > _MAX_STRUCTURE * values.var(0).sum())


def _sample(values: Tensor, observed: Tensor, centre: Tensor, axes: Tensor) -> Sample:
    times = torch.linspace(-1, 1, values.shape[1])
    return Sample((values - centre) @ axes.pinverse().T, observed.mean(2, keepdim=True), times)


def _candidates(fit: Estimate, options: Hyperparameters) -> Tensor:
    """The sequences' own parameters, and draws from a wider prior for corners that they miss."""
    root = torch.linalg.cholesky(fit.aligner.covariance).float()
    draws = options.prior_widening * torch.randn(options.candidates, len(root)) @ root.T
    return torch.cat([fit.parameters, fit.aligner.mean + draws])


def _aligned(aligner: Aligner, sample: Sample, candidates: Tensor) -> Alignment:
    parts = []
    for first in range(0, len(sample.values), _ROWS_PER_CHUNK):
        rows = sample.rows(slice(first, first + _ROWS_PER_CHUNK))
        tried = (
            aligner.gauss_newton(rows, each, 5)
            for each in aligner.starts(rows, candidates, _STARTS)
        )
        parts.append(reduce(Alignment.or_better, tried))
    return Alignment(*map(torch.cat, zip(*parts, strict=True)))


def _error_over_pca(fit: Estimate, sample: Sample) -> float:
    """Return the template's error over that of as many principal components as it has in use."""
    aligner = fit.aligner
    found = aligner.gauss_newton(sample, fit.parameters, 1)
    # A direction is in use if the data narrows its prior to under a tenth of the variance.
    narrowed = torch.linalg.eigvals(found.precision.mean(0) @ aligner.covariance).real
    centred = (sample.values - sample.values.mean(0)).flatten(1)
    linear = torch.linalg.svdvals(centred)[int((narrowed > 10).sum()) :].square().sum()
    error = sample.errors(aligner.template.predict(found.parameters, sample.times)).sum()
    return (error / linear.clamp(min=1e-12)).item()
