"""The parts of discovery against plain loops and SciPy."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from scipy.stats import binom

from seqdis.core import InputError
from seqdis.seqvae.discovery.forecast import Forecast, Lagged
from seqdis.seqvae.discovery.grouping import cheapest_path
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.neighbours import Points, Shortlists
from seqdis.seqvae.discovery.paths import likeliest_path, probabilities
from seqdis.seqvae.discovery.scaling import Scaling
from seqdis.seqvae.discovery.score import gain
from seqdis.seqvae.discovery.tracks import Tracks, held
from seqdis.seqvae.discovery.tuning import Tuning
from seqdis.seqvae.discovery.views import View
from seqdis.seqvae.pdvae.build import duration_in_steps


@pytest.fixture
def random():
    return np.random.default_rng(0)


def one_stretch(values):
    return Tracks(values=values, lengths=np.array([len(values)]))


def test_the_nearest_point_allows_for_bonus_and_bars(random):
    points, queries = (random.normal(size=(n, 5)).astype(np.float32) for n in (90, 150))
    bonus, first = random.random(90), random.integers(70, size=150)
    distances = cdist(queries, points, "sqeuclidean") - bonus
    for row, start in zip(distances, first, strict=True):
        row[start : start + 20] = np.inf
    index, distance = Points(points, bonus).nearest(queries, (first, first + 20))
    assert index.tolist() == distances.argmin(1).tolist()
    np.testing.assert_allclose(distance, distances.min(1), atol=1e-4)


def test_shortlists_of_a_tenth_mostly_hold_the_nearest_point(random):
    points, queries = (random.normal(size=(n, 3)).astype(np.float32) for n in (2000, 500))
    index = Shortlists(Points(points), np.arange(64), 200).nearest(queries)
    assert np.mean(index == cdist(queries, points).argmin(1)) > 0.95


def test_a_gain_is_a_binomial_log_likelihood_ratio():
    oracle = binom.logpmf(70, 100, 0.7) - binom.logpmf(70, 100, 0.4)
    assert gain(np.array(70.0), np.array(100.0), np.array(40.0)) == pytest.approx(oracle)
    assert gain(np.array(30.0), np.array(100.0), np.array(40.0)) == 0


def test_paths_and_probabilities_match_a_sum_over_all_paths(random):
    costs, switch = 3 * random.random((6, 3)), 1.2
    every = np.array(list(product(range(3), repeat=6)))
    totals = costs[range(6), every].sum(1) + switch * (np.diff(every) != 0).sum(1)
    best = every[totals.argmin()].tolist()
    assert cheapest_path(costs, np.full(6, switch)).tolist() == best
    assert likeliest_path(torch.tensor(costs)[None], switch)[0].tolist() == best
    weights = np.exp(-totals / 2) / np.exp(-totals / 2).sum()
    expected = np.einsum("p,ptk->tk", weights, np.eye(3)[every])
    np.testing.assert_allclose(probabilities(torch.tensor(costs)[None], switch, 2)[0], expected)


def test_a_long_path_is_the_same_in_pieces(random):
    costs = 2 * random.random((5000, 4))
    whole = cheapest_path(costs, np.full(5000, 3.0))
    assert likeliest_path(torch.tensor(costs)[None], 3.0)[0].tolist() == whole.tolist()


def test_repeated_costs_give_the_same_path(random):
    costs = random.random((2, 300, 3)).repeat(random.integers(1, 9, 300), 1)
    costs[1, 100:140] = random.random((40, 3))
    whole = [cheapest_path(own, np.full(len(own), 2.0)).tolist() for own in costs]
    assert likeliest_path(torch.tensor(costs), 2.0).tolist() == whole


@pytest.mark.parametrize(("switch", "temperature"), [(30, 10), (8, 0.5), (8, 0.01)])
def test_long_probabilities_match_forward_backward(random, switch, temperature):
    costs, moves = 4 * random.random((3000, 3)), (np.eye(3) - 1) * switch / temperature
    evidence, (ahead, behind) = -costs / temperature, np.zeros((2, 3000, 3))
    for step in range(1, 3000):
        ahead[step] = logsumexp(moves + ahead[step - 1] + evidence[step - 1], 1)
        behind[-1 - step] = logsumexp(moves + behind[-step] + evidence[-step], 1)
    found = probabilities(torch.tensor(costs)[None], switch, temperature)[0]
    np.testing.assert_allclose(found, softmax(ahead + evidence + behind, 1), atol=1e-5)


@pytest.mark.parametrize("kind", ["values", "shape", "spectrum"])
def test_a_view_needs_only_the_steps_that_slide_round_it(random, kind):
    tracks = Tracks(values=random.normal(size=(420, 3)), lengths=np.array([200, 20, 200]))
    view, at = View(kind, 32), np.array([1, 100, 198, 210, 220, 330, 419])
    piece, places = tracks.around(at, 18, slides=True)
    assert len(piece.values) == 6 * 36 + 20
    whole = view.describe(tracks, at, 64)
    np.testing.assert_allclose(view.describe(piece, places, 64), whole, atol=1e-5)


def test_a_missing_value_is_held_within_its_stretch_only():
    values = np.array([[1, np.nan, 3, np.nan, np.nan, 6]]).T
    assert held(values, np.array([4, 2])).ravel().tolist() == [1, 1, 3, 3, 0, 6]


def test_shape_ignores_level_and_size_and_spectrum_ignores_phase():
    wave = np.sin(np.arange(640) * np.pi / 8)[:, None]
    at = np.array([300, 305])
    shape, scaled = (
        View("shape", 32).describe(one_stretch(x), at, 64) for x in (wave, 5 * wave + 9)
    )
    np.testing.assert_allclose(shape, scaled, atol=1e-3)
    assert np.abs(shape[0] - shape[1]).max() > 1
    early, late = View("spectrum", 256).describe(one_stretch(wave), at, 64)
    np.testing.assert_allclose(early, late, atol=0.1)


def test_links_avoid_a_moments_own_neighbourhood(random):
    tracks = one_stretch(random.normal(size=(600, 1)).cumsum(0))
    moments = Moments.of(tracks, np.ones(600, bool), np.zeros(1, int), Tuning(), random)
    links = Links.of(moments, Tuning(), random)
    for targets in (links.target[:, None], links.decoys):
        apart = np.abs(moments.at[targets] - moments.at)
        assert (apart >= links.widths[:, None, None]).all()


def test_the_forecast_recovers_an_autoregression(random):
    values = np.zeros((4000, 1))
    for step in range(2, 4000):
        values[step] = 0.5 * values[step - 1] - 0.3 * values[step - 2] + random.normal()
    lagged = Lagged.of(one_stretch(values), np.arange(4000), 3)
    found = Forecast.of(lagged, np.zeros(4000, int)).coefficients.ravel()
    np.testing.assert_allclose(found, [0.5, -0.3, 0, 0], atol=0.05)


def test_only_what_wanders_counts_as_drift(random):
    walk, steps = random.normal(size=3000).cumsum(), np.repeat([0, 1, 3], 1000)
    features = np.c_[walk, steps, np.zeros(3000)] + 0.1 * random.normal(size=(3000, 3))
    scaling = Scaling.of(features.astype(np.float32), np.array([3000]), (), (), Tuning())
    assert scaling.drifts.tolist() == [True, False, False]


def test_ramps_between_levels_are_no_drift(random):
    ramps = np.interp(np.arange(3000), [900, 1020, 2000, 2120], [0, 1, 1, 0])
    features = (ramps + 0.05 * random.normal(size=3000))[:, None].astype(np.float32)
    assert not Scaling.of(features, np.array([3000]), (), (), Tuning()).drifts.any()


def test_a_spike_neither_silences_its_feature_nor_bends_the_other_values(random):
    features, lengths = random.uniform(-1, 1, (3000, 2)).astype(np.float32), np.array([3000])
    features[[500, 501, 2500], 0] = 300, -500, 200
    scaled = Scaling.of(features, lengths, (), (), Tuning(memory_exponent=0))(features, lengths)
    calm = scaled.values[600:2400]
    assert calm[:, 0].std() == pytest.approx(calm[:, 1].std(), rel=0.1)
    assert np.corrcoef(calm[:, 0], features[600:2400, 0])[0, 1] == pytest.approx(1)
    assert scaled.values[500, 0] > scaled.values[2500, 0] > 2 * calm[:, 0].max()


@pytest.mark.parametrize(("exponent", "weight"), [(0, 1), (2, 1 / 16)])
def test_a_feature_that_is_seldom_known_can_count_less(exponent, weight):
    features, lengths = np.tile(np.float32([[1, 1], [-1, -1]]), (1000, 1)), np.full(4, 500)
    features[500:, 1] = np.nan
    tuning = Tuning(memory_exponent=0, presence_exponent=exponent)
    spread = Scaling.of(features, lengths, (), (), tuning)(features, lengths).values.std(0)
    assert spread[1] / spread[0] == pytest.approx(weight, rel=1e-3)


def test_a_duration_in_time_needs_a_rate():
    assert duration_in_steps("0.4s", 30) == duration_in_steps("400 ms", 30) == pytest.approx(12)
    assert duration_in_steps("12", None) == 12
    with pytest.raises(InputError, match="--fps"):
        duration_in_steps("0.4s", None)
