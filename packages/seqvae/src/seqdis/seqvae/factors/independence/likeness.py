"""A space in which series lie close if they run alike, and hold the same motifs at any time."""

import math
from typing import Annotated

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, conv1d, pad

_FILTERS, _TAPS, _DILATIONS, _THRESHOLDS = 64, 9, 6, 3
_COURSE_VALUES = 2048
_COMPONENTS = 14, 30
_VALUES_AT_ONCE = 2**22
# A share that hardly varies is not blown up to full size.
_LEAST_SPREAD = 0.01


@frozen(kw_only=True, eq=False)
class Motifs:
    """How often random filters exceed a threshold, as in MiniRocket (Dempster et al. 2021).

    Attributes:
        filters: (dilations, F, C, taps).
        thresholds: (dilations, thresholds, F).
    """

    dilations: Annotated[Tensor, "dilations"]
    filters: Annotated[Tensor, "filters"]
    thresholds: Annotated[Tensor, "thresholds"]

    def shares(self, series: Tensor) -> Tensor:
        """Map (N, L, C) to (N, features)."""
        rows = max(1, _VALUES_AT_ONCE // (series.shape[1] * _FILTERS))
        return torch.cat([self._shares(part) for part in series.split(rows)])

    def _shares(self, series: Tensor) -> Tensor:
        responses = (
            _responses(series, *pair) for pair in zip(self.filters, self.dilations, strict=True)
        )
        shares = [
            (response > level[:, None]).float().mean(2)
            for response, levels in zip(responses, self.thresholds, strict=True)
            for level in levels
        ]
        return torch.cat(shares, 1)


@frozen(kw_only=True, eq=False)
class Likeness:
    """Principal components of the values and of the motifs. Each kind has the total variance 1."""

    motifs: Annotated[Motifs, "motifs"]
    centre: Annotated[Tensor, "centre"]
    axes: Annotated[Tensor, "axes"]

    def __call__(self, series: Tensor) -> Tensor:
        """Map (N, L, C) to (N, components)."""
        features = torch.cat([_course(series), self.motifs.shares(series)], 1)
        return (features - self.centre) @ self.axes


def fit_likeness(series: Tensor) -> Likeness:
    motifs = _random_motifs(series)
    course, shares = _course(series), motifs.shares(series)
    scales = torch.ones(course.shape[1]), shares.std(0).clamp(min=_LEAST_SPREAD)
    axes = []
    for view, scale, count in zip((course, shares), scales, _COMPONENTS, strict=True):
        _, sizes, directions = torch.linalg.svd((view - view.mean(0)) / scale, full_matrices=False)
        size = sizes[:count].norm().clamp(min=1e-9) / math.sqrt(len(view))
        axes.append((directions[:count] / scale).T / size)
    centre = torch.cat([course.mean(0), shares.mean(0)])
    return Likeness(motifs=motifs, centre=centre, axes=torch.block_diag(*axes))


def _course(series: Tensor) -> Tensor:
    steps = min(series.shape[1], max(1, _COURSE_VALUES // series.shape[2]))
    return adaptive_avg_pool1d(series.mT, steps).flatten(1)


def _random_motifs(series: Tensor) -> Motifs:
    count, length, channels = series.shape
    dilations = torch.logspace(0, math.log10(max(1, length / _TAPS)), _DILATIONS).long().unique()
    filters = torch.randn(len(dilations), _FILTERS, channels, _TAPS)
    # Each reads about two channels, and no level.
    filters *= torch.rand(*filters.shape[:3], 1) < 2 / channels
    filters -= filters.mean(3, keepdim=True)
    thresholds = []
    for bank, dilation in zip(filters, dilations, strict=True):
        responses = _responses(series[torch.randint(count, (_FILTERS,))], bank, dilation)
        rows, steps = (torch.randint(end, (_THRESHOLDS, _FILTERS)) for end in (_FILTERS, length))
        thresholds.append(responses[rows, torch.arange(_FILTERS), steps])
    return Motifs(dilations=dilations, filters=filters, thresholds=torch.stack(thresholds))


def _responses(series: Tensor, filters: Tensor, dilation: Tensor) -> Tensor:
    reach = _TAPS // 2 * int(dilation)
    return conv1d(pad(series.mT, (reach, reach), mode="replicate"), filters, dilation=int(dilation))
