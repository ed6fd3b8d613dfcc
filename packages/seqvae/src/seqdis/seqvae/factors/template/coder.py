"""A template as a coder of whole series, and whether the data calls for one."""

from functools import reduce
from itertools import chain, islice
from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor

from seqdis.seqvae.factors.template.alignment import Aligner, Alignment, Sample
from seqdis.seqvae.factors.template.learning import Fit, improve
from seqdis.seqvae.factors.template.search import Search
from seqdis.seqvae.factors.template.tuning import Tuning

_ROWS_AT_ONCE = 256
_STARTS = 3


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

    def encode(self, values: Tensor, observed: Tensor) -> Alignment:
        sample = _sample(values, observed, self.centre, self.axes).thinned(self.most_values)
        return _aligned(self.aligner, sample, self.candidates)

    def decode(self, parameters: Tensor, length: int) -> Tensor:
        drawn = self.aligner.template.draw(parameters, torch.linspace(-1, 1, length))
        return self.centre + drawn @ self.axes.T

    def sensitivity(self, parameters: Tensor, length: int) -> Tensor:
        """Return (N, D, D), the summed squared change of a sequence as a form in the parameters."""
        times = torch.linspace(-1, 1, min(length, self.most_values // self.axes.shape[1]))
        jacobian = self.aligner.template.with_jacobian(parameters, times)[1]
        jacobian = (jacobian * self.axes.norm(dim=0)[:, None]).flatten(1, 2)
        return jacobian.mT @ jacobian * (length / len(times))


def find_template(values: Tensor, observed: Tensor, tuning: Tuning) -> TemplateCoder | None:
    """Return a template of the series (N, L, C), if it explains more than a linear model does."""
    count, length, channels = values.shape
    spread = (values - values.mean(0)).std()
    if count < tuning.fewest or length < tuning.shortest or not spread > 1e-4:
        return None
    centre, axes = values.mean((0, 1)), torch.eye(channels) * spread
    if channels > tuning.channels:
        axes = torch.linalg.eigh(values.flatten(0, 1).T.cov())[1][:, -tuning.channels :] * spread
    sample = _sample(values, observed, centre, axes).thinned(tuning.fitted_values)
    few = sample.rows(torch.randperm(count)[: tuning.searched]).thinned(tuning.searched_values)
    search = Search(few, tuning)
    starts = search.starts()
    scouts = list(islice(starts, tuning.scouts))
    if all(_against_linear(each, few) > tuning.hopeless for each in scouts):
        return None
    fit = min(chain(scouts, starts), key=lambda each: each.nats)
    if _against_linear(fit, few) > tuning.promising:
        return None
    fit = search.extend(fit)
    if _against_linear(fit, few) > tuning.earning:
        return None
    found = _aligned(fit.aligner, sample, _candidates(fit, tuning))
    fit = improve(fit.aligner, sample, found.parameters, tuning.rounds[2], tuning)
    return TemplateCoder(
        centre=centre,
        axes=axes,
        aligner=fit.aligner,
        candidates=_candidates(fit, tuning),
        most_values=tuning.fitted_values,
    )


def _sample(values: Tensor, observed: Tensor, centre: Tensor, axes: Tensor) -> Sample:
    times = torch.linspace(-1, 1, values.shape[1])
    return Sample((values - centre) @ axes.pinverse().T, observed.mean(2, keepdim=True), times)


def _candidates(fit: Fit, tuning: Tuning) -> Tensor:
    """The sequences' own parameters, and draws from a wider prior for corners that they miss."""
    root = torch.linalg.cholesky(fit.aligner.covariance).float()
    draws = tuning.wider * torch.randn(tuning.candidates, len(root)) @ root.T
    return torch.cat([fit.parameters, fit.aligner.mean + draws])


def _aligned(aligner: Aligner, sample: Sample, candidates: Tensor) -> Alignment:
    parts = []
    for first in range(0, len(sample.values), _ROWS_AT_ONCE):
        rows = sample.rows(slice(first, first + _ROWS_AT_ONCE))
        tried = (
            aligner.polish(rows, each, 5) for each in aligner.starts(rows, candidates, _STARTS)
        )
        parts.append(reduce(Alignment.or_better, tried))
    return Alignment(*map(torch.cat, zip(*parts, strict=True)))


def _against_linear(fit: Fit, sample: Sample) -> float:
    """Return the template's error over that of as many principal components as it has in use."""
    aligner = fit.aligner
    found = aligner.polish(sample, fit.parameters, 1)
    # A direction is in use if the data narrows its prior to under a tenth of the variance.
    narrowed = torch.linalg.eigvals(found.precision.mean(0) @ aligner.covariance).real
    centred = (sample.values - sample.values.mean(0)).flatten(1)
    linear = torch.linalg.svdvals(centred)[int((narrowed > 10).sum()) :].square().sum()
    error = sample.errors(aligner.template.draw(found.parameters, sample.times)).sum()
    return (error / linear.clamp(min=1e-12)).item()
