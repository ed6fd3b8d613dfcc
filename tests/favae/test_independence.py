from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from sklearn.neighbors import NearestNeighbors

import seqdis.core as seqdis
from seqdis.seqvae.factors.code import fit_code
from seqdis.seqvae.factors.coders import Coordinates
from seqdis.seqvae.factors.ica import Budget, entropy, fit_flow
from seqdis.seqvae.factors.selection import keeping, select

LEVELS = [-2, -1, 0, 1, 2], [-1.5, -0.75, 0.75, 1.5], [0.5, 1, 1.5]
FACTORS = torch.tensor(list(product(*LEVELS)) * 5).double()
GOAL, SIZE, SHAPE = FACTORS.T
MIXTURES = {
    "rotated": [0.8 * GOAL + 0.6 * SIZE, 0.8 * SIZE - 0.6 * GOAL, SHAPE],
    "sheared": [GOAL + 0.4 * SIZE, SIZE, SHAPE],
    "multiplied": [GOAL + 0.4 * SIZE, SIZE * SHAPE, SHAPE],
    "signed": [GOAL + SIZE * (SHAPE - 1), SIZE, SIZE * (SHAPE - 1) - 0.1 * GOAL],
    "bent": [GOAL, SIZE + 0.15 * GOAL**2, SHAPE],
}
QUICK = Budget(rounds=2, restarts=8)
SMALL = {"model.width": 8, "model.rungs": "4,2", "train.device": "cpu"}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def posteriors(mean, std=0.005):
    variances = torch.as_tensor(std).double().square().expand_as(mean)
    return Coordinates(mean, torch.diag_embed(variances))


def identity(mean):
    return torch.eye(mean.shape[1]).double()


def code_of(mean, metric, budget=QUICK):
    return fit_code(posteriors(mean), metric, keeping(mean, list(range(mean.shape[1]))), budget)


def best_correlations(latents, factors):
    size = latents.shape[1]
    return torch.cat([latents, factors], 1).T.corrcoef()[:size, size:].abs().amax(0)


@pytest.mark.parametrize("mixture", MIXTURES)
def test_each_factor_comes_out_on_its_own_latent_and_goes_back(mixture):
    mixed = torch.stack(MIXTURES[mixture], 1)
    flow = fit_flow(posteriors(mixed), identity(mixed), QUICK)
    assert best_correlations(flow(mixed), FACTORS).min() > 0.99
    torch.testing.assert_close(flow.invert(flow(mixed)), mixed)


def test_correlated_continuous_factors_are_unmixed_with_no_ratio():
    factors = torch.rand(400, 2).double() - 0.5
    mixed = factors @ torch.tensor([[1, 1], [0, 0.2]]).double()
    flow = fit_flow(posteriors(mixed, 0.001), identity(mixed), QUICK)
    assert not flow.ratios
    assert best_correlations(flow(mixed), factors).min() > 0.99


def test_independent_noise_keeps_its_order():
    noise = torch.randn(500, 3).double()
    latents = fit_flow(posteriors(noise), identity(noise), QUICK)(noise)
    assert abs(spearmanr(latents, noise).statistic[:3, 3:]).max(0).min() > 0.8


def test_many_binary_factors_are_unmixed_linearly():
    factors = torch.randint(2, (300, 10)).double()
    mixed = factors @ torch.matrix_exp(0.2 * (skew := torch.randn(10, 10).double()) - 0.2 * skew.T)
    code = code_of(mixed, identity(mixed))
    assert best_correlations(mixed, factors).min() < 0.7
    assert best_correlations(code.encode(posteriors(mixed)).mean, factors).min() > 0.98


def test_many_latents_get_variances_in_proportion_to_their_effects():
    mean, effects = torch.rand(300, 12).double(), 0.7 ** torch.arange(12).double()
    code = code_of(mean, torch.diag(effects**2))
    latents = code.encode(posteriors(mean)).mean
    assert latents.var(0).sort().values == pytest.approx(effects.flip(0) / effects.mean(), rel=0.2)
    torch.testing.assert_close(code.decode(latents), mean)


def test_entropy_differs_between_distributions_as_their_formulas_say():
    found = entropy(torch.stack([torch.randn(50_000), 3 * torch.rand(50_000)]), 0.03)
    normal, uniform = 0.5 * torch.tensor(2 * torch.pi * torch.e).log(), torch.tensor(3.0).log()
    assert (found[0] - found[1]).item() == pytest.approx((normal - uniform).item(), abs=0.03)


def test_spread_is_carried_as_samples_are():
    mean, spread = torch.stack(MIXTURES["multiplied"], 1), torch.tensor([0.1, 0.05, 0.02]).double()
    code = code_of(mean, identity(mean))
    found = code.encode(posteriors(mean[:1], spread))
    samples = code.flow(mean[0] + spread * torch.randn(20_000, 3))
    expected = (samples.var(0) + code.resolution**2).sqrt()
    torch.testing.assert_close(found.log_std[0].exp(), expected, rtol=0.05, atol=0)


def test_selection_keeps_as_many_coordinates_as_there_are_factors():
    first, second, noise = torch.rand(3, 300).double() * 2 - 1
    coordinates = torch.stack([first, first * second, second, first**2, 1e-3 * noise], 1)
    found = select(coordinates, identity(coordinates).expand(300, -1, -1), variance=1, noise=1e-4)
    assert found.kept.tolist() == [0, 2]
    completed = found.complete(coordinates[:, found.kept])
    torch.testing.assert_close(completed, coordinates, atol=3e-3, rtol=0)


def test_selection_goes_on_where_more_inputs_allow_only_a_lower_degree():
    factors = torch.rand(40, 4).double() * 2 - 1
    coordinates = torch.cat([factors * torch.tensor([1, 1, 1, 0.3]), factors[:, :3] ** 2], 1)
    found = select(coordinates, identity(coordinates).expand(40, -1, -1), variance=1, noise=1e-6)
    assert {0, 1, 2, 3} <= set(found.kept.tolist())


def test_drawn_factors_of_clips_get_a_latent_each_and_are_stored(tmp_path):
    factors = np.random.default_rng(0).random((150, 2))
    place, level = factors.T[..., None]
    bump = np.exp(-np.square((np.arange(40) - 15 - 10 * place) / 8))
    frames = np.c_[bump, np.tile(0.5 * level, 30)].reshape(-1, 1, 7, 10)
    clips = (255 * frames).astype(np.uint8).repeat(3, 1)
    run = seqdis.train("favae", data=clips, settings=SMALL, steps=300, out=tmp_path)
    codes, again = run.encode(clips), seqdis.load(tmp_path, device="cpu")
    ranks = np.abs(spearmanr(factors, codes.mean[:, codes.active]).statistic[:2, 2:])
    assert ranks.max(1).min() > 0.95 and len(set(ranks.argmax(1))) == 2
    np.testing.assert_array_equal(again.encode(clips).mean, codes.mean)
    decoded = np.asarray(again.reconstruct(clips)).astype(float)
    assert np.square(decoded - clips).mean() < 0.08 * clips.var(0).mean()


def test_codes_of_series_with_many_components_keep_their_nearest_neighbours(tmp_path):
    random = np.random.default_rng(0)
    basis = 0.75 ** np.arange(12)[:, None] * random.normal(size=(12, 24))
    series = (random.normal(size=(120, 12)) @ basis)[..., None]
    settings = {"model.width": 8, "model.template": False, "train.device": "cpu"}
    run = seqdis.train("favae", data=series, settings=settings, steps=300, out=tmp_path)
    mean = run.encode(series).mean
    nearest = NearestNeighbors().fit(series[..., 0]).kneighbors(n_neighbors=1)[1]
    among = NearestNeighbors().fit(mean).kneighbors(n_neighbors=5)[1]
    assert (nearest == among).any(1).mean() > 0.9
    alone = run.traverse(series[:1], points=2)
    assert alone.values[:, 1] == pytest.approx(1.5 * mean.std(0)[alone.latents], rel=0.2)
