"""Two ways to read a sample of the signal as points to be grouped."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seqdis.seqvae.scout.actions import ACTION_SIZE
from seqdis.seqvae.scout.graph import NeighbourGraph
from seqdis.seqvae.scout.mixture import Mixture, fit_shared, one_hot
from seqdis.seqvae.scout.signals import Signal
from seqdis.seqvae.scout.statistics import SPANS, local_statistics


class Sample(NamedTuple):
    """Windows of the signal on the CPU, with their sequences (N,) and steps (N, T)."""

    signal: Signal
    ids: Tensor
    times: Tensor

    def spaced(self, usable: Tensor, spacing: int) -> tuple[Tensor, Tensor]:
        """Pick usable steps, one from each run of `spacing` in a sequence, in random order."""
        rows, columns = usable.nonzero()[torch.randperm(int(usable.sum()))].T
        places = self.ids[rows] * 2**32 + self.times[rows, columns] // spacing
        first = np.sort(np.unique(places.numpy(), return_index=True)[1])
        return rows[first], columns[first]


class View(ABC):
    """Stretches (N, S, D) that are each taken to keep one policy.

    Attributes:
        blocks: (N,) equal for stretches that lie close together, which must be held out together.
    """

    stretches: Tensor
    blocks: Tensor

    @abstractmethod
    def fit(self, chosen: Tensor, count: int, *, quick: bool = False) -> Mixture:
        """Find `count` groups among the stretches that a mask (N,) chooses."""


class ActionView(View):
    """For video in which each policy does its own thing to a frame: actions are scored one by one.

    A stretch is described by the mean and spread of its actions. The spread is what tells swaying
    to and fro from standing still.
    """

    _LENGTHS = (11, 5, 2, 1)
    _MOST = 800
    _NO_LEAK, _CLEAN, _PASSABLE = 0.002, 0.05, 0.12

    def __init__(self, sample: Sample, length: int) -> None:
        whole = sample.signal.mask[..., 0].unfold(1, length, 1).all(-1)
        # Overlapping stretches are near copies, and would form an island for each clip.
        rows, columns = (index[: self._MOST] for index in sample.spaced(whole, max(length, 8)))
        actions = sample.signal.values[..., :ACTION_SIZE].double()
        self.stretches = actions.unfold(1, length, 1)[rows, columns].mT
        self.blocks = sample.ids[rows] * 2**32 + sample.times[rows, columns] // 64

    @classmethod
    def with_gaps(cls, sample: Sample, counts: Sequence[int], purity: float = 0.5) -> "Gaps | None":
        """Return the length of stretch that falls apart with the least doubt, if any does.

        Args:
            purity: The least share of a group's steps that must look most like that group.
        """
        best = None
        longest = int(sample.signal.mask[..., 0].sum(1).float().median())
        lengths = sorted({max(1, min(each, longest)) for each in cls._LENGTHS}, reverse=True)
        for rank, length in enumerate(lengths):
            # Short stretches also split a swing into its two halves, so they must be far cleaner.
            handicap = 5**rank
            if best and best.doubt <= handicap * cls._NO_LEAK:
                break
            view = cls(sample, length)
            if len(view.stretches) <= max(counts):
                continue
            points = _describe(view.stretches)
            graph = NeighbourGraph(points)
            offers = {count: _best_groups(graph, points, count) for count in counts}
            leaks = {
                count: leak
                for count, (leak, groups) in offers.items()
                if leak < cls._PASSABLE and _purity(view.stretches, groups, count) > purity
            }
            if leaks:
                least = min(leaks.values())
                clean = [count for count, leak in leaks.items() if leak <= max(least, cls._CLEAN)]
                gaps = Gaps(view, clean, doubt=handicap * (least + cls._NO_LEAK))
                best = gaps if best is None or gaps.doubt < best.doubt else best
        return best

    def fit(self, chosen: Tensor, count: int, *, quick: bool = False) -> Mixture:
        stretches = self.stretches[chosen]
        points = _describe(stretches)
        _, groups = _best_groups(NeighbourGraph(points), points, count)
        return _gaussians(stretches, groups, count)


class Gaps(NamedTuple):
    """A view, the numbers of groups into which it falls apart, and how doubtful that is."""

    view: ActionView
    counts: list[int]
    doubt: float


def _gaussians(stretches: Tensor, groups: Tensor, count: int) -> Mixture:
    weights = one_hot(groups, count).repeat_interleave(stretches.shape[1], 0)
    return Mixture.of(stretches.flatten(0, 1), weights, shared=False, ridge=1e-3)


def _purity(stretches: Tensor, groups: Tensor, count: int) -> float:
    """Stretches that straddle two policies can form a group, but their steps belong elsewhere."""
    winners = _gaussians(stretches, groups, count).costs(stretches).argmin(-1)
    owned, members = (winners == groups[:, None]).double().mean(1), one_hot(groups, count)
    return (owned @ members / members.sum(0)).min().item()


def _describe(stretches: Tensor) -> Tensor:
    return torch.cat([stretches.mean(1), stretches.std(1, correction=0)], 1)


def _best_groups(graph: NeighbourGraph, points: Tensor, count: int) -> tuple[float, Tensor]:
    mixture = fit_shared(points, count, ridge=0.02 * points.var(0).mean().item() + 1e-9, starts=2)
    offers = graph.groups(count), mixture.log_joint(points[:, None]).argmax(1)
    return min(((graph.leak(groups, count), groups) for groups in offers), key=lambda o: o[0])


class TextureView(View):
    """For series, and video without clear gaps: local statistics, where they hold steady.

    The moments between two policies look like neither, and would take a group for themselves.
    """

    _MOST, _WHOLE_UP_TO = 2000, 4000
    _STEADY_SHARE = 0.6
    _RIDGE = 0.02
    _USUAL_SPAN = 16
    _FEWEST_SPANS = 150

    def __init__(self, sample: Sample, longest_span: float, dimensions: int) -> None:
        length = int(sample.signal.mask.any(-1).sum(1).float().median())
        fitting = [span for span in SPANS if span <= min(longest_span, length / 2)]
        # Shorter spans always look alike in a smooth signal, so they serve only if none else fits.
        spans = [span for span in fitting if span >= self._USUAL_SPAN] or fitting[-1:] or SPANS[:1]
        # With few separate spans in the data, they seem to persist by chance.
        steps = len(sample.spaced(sample.signal.mask.any(-1), 1)[0])
        spans = [spans[0], *(span for span in spans[1:] if steps >= self._FEWEST_SPANS * span)]
        self.span = max(spans, key=lambda span: _persistence(sample, span))
        statistics = local_statistics(sample.signal, self.span)
        present = sample.signal.mask.any(-1)
        self.typical = statistics[present].nanmean(0).nan_to_num()
        statistics = (statistics - self.typical).nan_to_num()
        # A short recording is taken whole, so that the seed does not pick its points.
        spacing = 1 if steps * self._STEADY_SHARE <= self._WHOLE_UP_TO else max(1, self.span // 8)
        rows, columns = sample.spaced(present, spacing)
        ends = present.shape[1] - 1 - present.flip(1).byte().argmax(1)[rows]
        earlier = statistics[rows, (columns - self.span // 2).clamp(min=0)]
        later = statistics[rows, torch.minimum(columns + self.span // 2, ends)]
        drift = (later - earlier).square().sum(1)
        steady = (drift <= drift.quantile(self._STEADY_SHARE)).nonzero()[:, 0]
        steady = steady[: self._WHOLE_UP_TO if spacing == 1 else self._MOST]
        rows, columns = rows[steady], columns[steady]
        points = statistics[rows, columns].double()
        # With many dimensions EM stays near its start, and restarts do not agree.
        self.basis = torch.linalg.eigh(points.T.cov(correction=0)).eigenvectors[:, -dimensions:]
        self.stretches = (points @ self.basis)[:, None]
        self.blocks = sample.ids[rows] * 2**32 + sample.times[rows, columns] // (4 * self.span)
        self._spans = sample.ids[rows] * 2**32 + sample.times[rows, columns] // self.span

    def fit(self, chosen: Tensor, count: int, *, quick: bool = False) -> Mixture:
        points = self.stretches[chosen, 0]
        if quick:
            return fit_shared(points[: self._MOST], count, ridge=self._RIDGE, starts=8)
        spans = len(self._spans[chosen].unique())
        return fit_shared(points, count, ridge=self._RIDGE, starts=60, independent=spans)


def _persistence(sample: Sample, span: int) -> float:
    """How alike neighbouring spans are, against how much spans differ overall, in the best 3 ways.

    A span that is too short is noisy, and one that is too long straddles changes of policy.
    """
    statistics = local_statistics(sample.signal, span)
    usable = sample.signal.mask.any(-1) & statistics.isfinite().all(-1)
    rows, columns = sample.spaced(usable[:, :-span] & usable[:, span:], max(1, span // 4))
    if len(rows) < 8:
        return 0.0
    first, second = statistics[rows, columns].double(), statistics[rows, columns + span].double()
    differences = second - first
    calm = differences.square().sum(1)
    within = differences[calm <= calm.quantile(0.7)].T.cov() / 2
    varying = within.diagonal()[within.diagonal() > 0]
    ridge = 0.1 * varying.sum() / max(1, len(varying)) + 1e-9
    lower = torch.linalg.cholesky(within + ridge * torch.eye(len(within)))
    white = torch.linalg.solve_triangular(lower, first.T, upper=False)
    return torch.linalg.eigvalsh(white.cov())[-3:].log1p().sum().item()
