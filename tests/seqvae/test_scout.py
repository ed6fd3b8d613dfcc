import math

import numpy as np
import pytest
import torch
from attrs import evolve
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from seqdis.core import Batch, DataDescription, InputError
from seqdis.seqvae.pdvae.build import duration_in_steps
from seqdis.seqvae.pdvae.switching import Switching
from seqdis.seqvae.scout import scout
from seqdis.seqvae.scout.graph import NeighbourGraph
from seqdis.seqvae.scout.mixture import Mixture, one_hot
from seqdis.seqvae.scout.selection import choose_count
from seqdis.seqvae.scout.signals import Signal
from seqdis.seqvae.scout.statistics import local_statistics


def whole(values):
    return Signal(values, torch.ones_like(values, dtype=torch.bool))


@pytest.mark.parametrize("shared", [False, True])
def test_mixture_costs_are_gaussian_log_densities(shared):
    points = torch.randn(60, 3, dtype=torch.float64) @ torch.randn(3, 3, dtype=torch.float64)
    groups = torch.arange(60) % 2
    mixture = Mixture.of(points, one_hot(groups, 2), shared=shared, ridge=0)
    parts = [points[groups == group].numpy() for group in (0, 1)]
    covariances = [np.cov(part.T, bias=True) for part in parts]
    for part, covariance, costs in zip(parts, covariances, mixture.costs(points).T, strict=True):
        oracle = multivariate_normal(part.mean(0), sum(covariances) / 2 if shared else covariance)
        np.testing.assert_allclose(-costs, oracle.logpdf(points), rtol=1e-4)


def test_a_small_group_is_found_inside_a_large_ring():
    angle = 2 * math.pi * torch.rand(270, dtype=torch.float64)
    ring = 5 * torch.stack([angle.cos(), angle.sin()], 1)
    points = torch.cat([ring, torch.zeros(30, 2)]) + 0.3 * torch.randn(300, 2)
    graph = NeighbourGraph(points)
    groups = graph.groups(2)
    assert adjusted_rand_score(torch.arange(300) < 270, groups) == 1
    assert graph.leak(groups, 2) < 0.01 < 0.3 < graph.leak(torch.arange(300) % 2, 2)


def test_local_statistics_see_level_pitch_and_the_way_of_turning():
    time = torch.arange(200.0)
    fast, slow = (torch.stack([3 + (w * time).cos(), (w * time).sin()], -1) for w in (2.0, -0.2))
    fast, slow = local_statistics(whole(torch.stack([fast, slow])), 32)[:, 100]
    assert fast[0] == pytest.approx(3, abs=0.05)
    # A Gaussian blur of one step keeps exp(−ω²/2) of a wave, and the finest band is the rest.
    assert fast[2] == pytest.approx(math.log((1 - math.exp(-2)) / math.sqrt(2)), abs=0.03)
    assert slow[2] < fast[2] - 2
    assert slow[-1] < -0.8 and fast[-1] > 0.4


def test_local_statistics_ignore_padding():
    values = torch.randn(1, 50, 3)
    padded = Signal(*(torch.nn.functional.pad(part, (0, 0, 0, 30)) for part in whole(values)))
    expected = local_statistics(whole(values), 16)
    torch.testing.assert_close(local_statistics(padded, 16)[:, :50], expected, atol=1e-4, rtol=0)


def test_a_long_recording_scores_alike_in_pieces(monkeypatch):
    description = DataDescription(kind="series", shape=(2,), length=300, sequences=1)
    scorer, batch = scout.Scout(description, 3), Batch.of(torch.randn(1, 300, 2))
    batch = evolve(batch, mask=torch.rand(1, 300, 2) > 0.1)
    scorer.span = 16
    scorer.means.normal_()
    at_once = scorer.costs(batch)
    monkeypatch.setattr(scout, "_STEPS_AT_ONCE", 70)
    torch.testing.assert_close(scorer.costs(batch), at_once, atol=1e-4, rtol=0)


def test_the_count_is_the_likeliest_that_gains_and_is_agreed_on():
    likelihood = [0, 2, 4, 4.1, 6]
    assert choose_count(torch.tensor([likelihood, [1, 1, 1, 1, 0.3]]).T, [2, 3, 4, 5]) == 3
    assert choose_count(torch.tensor([likelihood, [1, 0.2, 0.3, 0.5, 0.3]]).T, [2, 3, 4, 5]) == 4


def test_switching_learns_the_chain_that_made_the_data():
    fresh = torch.rand(20, 500) < 0.05
    draws = torch.multinomial(torch.tensor([0.6, 0.3, 0.1]), 10_000, True).view(20, 500)
    costs = 20 * (1 - one_hot(draws.gather(1, fresh.cumsum(1)), 3))
    switching = Switching(3, None)
    switching.fit(costs, torch.ones_like(fresh))
    assert switching.log_redraw.exp() == pytest.approx(0.05, rel=0.2)
    assert switching.prior.tolist() == pytest.approx([0.6, 0.3, 0.1], abs=0.06)


@pytest.mark.parametrize("duration", [5, 40])
def test_a_set_duration_is_achieved(duration):
    costs, switching = 30 * torch.rand(8, 120, 3), Switching(3, duration)
    switching.fit(costs, torch.ones(8, 120, dtype=torch.bool))
    changes = switching.chain(3).best_path(costs).diff(dim=1).count_nonzero()
    assert 8 * 119 / changes == pytest.approx(duration, rel=0.15)


def test_a_duration_in_time_needs_a_rate():
    assert duration_in_steps("0.4s", 30) == duration_in_steps("400 ms", 30) == pytest.approx(12)
    assert duration_in_steps("12", None) == 12
    with pytest.raises(InputError, match="--fps"):
        duration_in_steps("0.4s", None)
