from itertools import product

import pytest
import torch
from attrs import evolve
from scipy.stats import spearmanr
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from seqdis.seqvae.factors.independence.chart import fit_chart
from seqdis.seqvae.factors.independence.code import Code, Coordinates
from seqdis.seqvae.factors.independence.flow import entropy, fit_flow
from seqdis.seqvae.factors.independence.kinds import are_factors, fit_kinds
from seqdis.seqvae.factors.independence.tuning import Tuning

LEVELS = [-2, -1, 0, 1, 2], [-1.5, -0.75, 0.75, 1.5], [0.5, 1, 1.5]
FACTORS = torch.tensor(list(product(*LEVELS)) * 5).double()
GOAL, SIZE, SHAPE = FACTORS.T
TANGLES = {
    "rotated": [0.8 * GOAL + 0.6 * SIZE, 0.8 * SIZE - 0.6 * GOAL, SHAPE],
    "sheared": [GOAL + 0.4 * SIZE, SIZE, SHAPE],
    "multiplied": [GOAL + 0.4 * SIZE, SIZE * SHAPE, SHAPE],
    "bent": [GOAL, SIZE + 0.15 * GOAL**2, SHAPE],
}
QUICK = evolve(Tuning(), rounds=2, rivals=8)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def plain_sensitivity(coordinates):
    return torch.eye(coordinates.shape[1]).expand(len(coordinates), -1, -1)


@pytest.mark.parametrize("tangle", TANGLES)
def test_each_factor_comes_out_on_its_own_latent_and_goes_back(tangle):
    tangled = torch.stack(TANGLES[tangle], 1)
    flow = fit_flow(tangled, QUICK)
    correlations = torch.cat([flow(tangled), FACTORS], 1).T.corrcoef()[:3, 3:].abs()
    assert correlations.amax(0).min() > 0.99
    torch.testing.assert_close(flow.invert(flow(tangled)), tangled)


def test_independent_noise_keeps_its_order():
    noise = torch.randn(500, 3).double()
    ranks = spearmanr(fit_flow(noise, QUICK)(noise), noise).statistic[:3, 3:]
    assert abs(ranks).max(0).min() > 0.8


def test_entropy_differs_between_distributions_as_their_formulas_say():
    found = entropy(torch.stack([torch.randn(50_000), 3 * torch.rand(50_000)]), 0.03)
    normal, uniform = 0.5 * torch.tensor(2 * torch.pi * torch.e).log(), torch.tensor(3.0).log()
    assert (found[0] - found[1]).item() == pytest.approx((normal - uniform).item(), abs=0.03)


def test_spread_is_carried_as_samples_are():
    mean, spread = torch.stack(TANGLES["multiplied"], 1), torch.tensor([0.1, 0.05, 0.02]).double()
    chart = fit_chart(mean, plain_sensitivity(mean), QUICK, variance=1, noise=0, given=[0, 1, 2])
    code = Code(chart=chart, flow=fit_flow(mean, QUICK), resolution=0.06)
    found = code.encode(Coordinates(mean[:1], torch.diag(spread**2)[None]), torch.empty(0))
    samples = code.flow(mean[0] + spread * torch.randn(20_000, 3))
    expected = (samples.var(0) + code.resolution**2).sqrt()
    torch.testing.assert_close(found.log_std[0].exp(), expected, rtol=0.05, atol=0)


def test_a_chart_keeps_as_many_coordinates_as_there_are_factors():
    first, second, noise = torch.rand(3, 300).double() * 2 - 1
    coordinates = torch.stack([first, first * second, second, first**2, 1e-3 * noise], 1)
    chart = fit_chart(coordinates, plain_sensitivity(coordinates), Tuning(), variance=1, noise=1e-4)
    assert chart.kept.tolist() == [0, 2]
    torch.testing.assert_close(
        chart.complete(coordinates[:, chart.kept]), coordinates, atol=3e-3, rtol=0
    )


def test_rhythms_at_any_phase_are_kinds_that_k_means_finds():
    kinds = torch.arange(120) % 3
    cycles = torch.tensor([2, 5, 11])[kinds, None] * torch.linspace(0, 1, 80) + torch.rand(120, 1)
    series = (2 * torch.pi * cycles).sin()[..., None] + 0.2 * torch.randn(120, 80, 1)
    latents = torch.pca_lowrank(series[..., 0], 6)[0].double() * 120**0.5
    places = fit_kinds(series, latents, Tuning()).place(series).mean

    def agreement(points):
        return adjusted_rand_score(kinds, KMeans(3, n_init=5, random_state=0).fit_predict(points))

    assert agreement(places) > 0.95
    assert agreement(series[..., 0]) < 0.4


def test_latents_are_factors_if_they_are_independent_and_bounded_or_leave_only_noise():
    bounded, normal = (torch.rand(300, 3) - 0.5) * 12**0.5, torch.randn(300, 3)
    arc = torch.stack([bounded[:, 0], bounded[:, 0] ** 2 - 1], 1)
    assert are_factors(bounded, False, Tuning())
    assert are_factors(normal, True, Tuning())
    assert not are_factors(normal, False, Tuning())
    assert not are_factors(arc, True, Tuning())
