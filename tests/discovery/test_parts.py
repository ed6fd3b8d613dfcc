"""The parts of discovery against plain loops, SciPy and scikit-learn."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from seqdis.core import InputError
from seqdis.seqvae.pdvae.finder import duration_in_steps
from seqdis.seqvae.policies import windows
from seqdis.seqvae.policies.blocks import Blocks
from seqdis.seqvae.policies.classifier import Discriminant
from seqdis.seqvae.policies.discovery.agreement import normalised_information
from seqdis.seqvae.policies.discovery.clustering import agglomerate, bisecting_partition
from seqdis.seqvae.policies.discovery.embedding import slow_features
from seqdis.seqvae.policies.discovery.neighbours import nearest_subsequences
from seqdis.seqvae.policies.discovery.statistics.variance import separation
from seqdis.seqvae.policies.hmm import forward_backward, switch_costs, viterbi
from seqdis.seqvae.policies.scaling import Scaling, Weighting, forward_filled
from seqdis.seqvae.policies.windows import Features, Signal


@pytest.fixture
def random():
    return np.random.default_rng(0)


def signal_of(values, lengths=None):
    values = np.float32(values).reshape(len(values), -1)
    lengths = np.array(lengths or [len(values)])
    return Signal(values=values, lengths=lengths, axes=np.eye(values.shape[1]))


def scaled(features, lengths=None, **weighting):
    features, lengths = np.float32(features), np.array(lengths or [len(features)])
    scaling = Scaling.fit(features, lengths, Weighting(**weighting))
    return scaling, scaling(features, lengths)


def test_paths_and_probabilities_match_a_sum_over_all_paths(random):
    costs, switch = 3 * random.random((6, 3)), switch_costs(1.2, np.array([4, 2]))
    every = np.array(list(product(range(3), repeat=6)))
    totals = costs[range(6), every].sum(1) + (np.diff(every) != 0) @ [1.2, 1.2, 1.2, 0, 1.2]
    assert viterbi(costs, switch).tolist() == every[totals.argmin()].tolist()
    expected = np.einsum("p,ptk->tk", softmax(-totals), np.eye(3)[every])
    np.testing.assert_allclose(forward_backward(costs, switch), expected, atol=1e-6)


@pytest.mark.parametrize(("switch", "size"), [(3, 0.4), (16, 8), (250, 100)])
def test_long_probabilities_match_forward_backward_in_logarithms(random, switch, size):
    costs, moves = size * random.random((1000, 3)), (np.eye(3) - 1) * switch
    ahead, behind = np.zeros((2, 1000, 3))
    for step in range(1, 1000):
        ahead[step] = logsumexp(moves + ahead[step - 1] - costs[step - 1], 1)
        behind[-1 - step] = logsumexp(moves + behind[-step] - costs[-step], 1)
    found = forward_backward(costs, switch_costs(switch, np.array([1000])))
    np.testing.assert_allclose(found, softmax(ahead - costs + behind, 1), atol=1e-5)


def test_levels_and_energies_equal_their_formulas(random):
    x = random.normal(size=200)
    found, weights = (
        signal_of(x).features_at(np.array([101]), 8),
        np.repeat([1, 2, 2, 2, 1], 2) / 16,
    )
    assert found.level[0, 0] == pytest.approx(weights @ x[96:106], abs=1e-6)
    details = np.diff(x)[95:105], np.convolve(x, [0.5, 0.5, -0.5, -0.5], "valid")[94:104]
    np.testing.assert_allclose(found.energy[0], np.log(np.square(details) @ weights) / 2, atol=1e-5)


def test_shape_ignores_level_size_and_phase_but_not_the_direction_of_time():
    ramp, at = np.arange(2000) % 23.7 / 23.7, np.array([800, 1100])
    own, grown, reverse = (
        signal_of(x).features_at(at, 256).shape for x in (ramp, 5 * ramp + 9, -ramp)
    )
    np.testing.assert_allclose(own, grown, atol=0.005)
    assert np.linalg.norm(own[0] - reverse[0]) > 3 * np.linalg.norm(own[0] - own[1])


@pytest.mark.parametrize("width", [1, 4, 32])
def test_features_are_the_same_in_pieces_at_single_steps_and_beside_other_stretches(
    random, width, monkeypatch
):
    x, at = random.normal(size=(420, 3)), np.array([1, 100, 198, 210, 220, 330, 419])
    signal = signal_of(x, [200, 20, 200])

    def by_block(own):
        return own.by_block(width, lambda blocks: np.hstack(own.features(blocks, width)))

    blocks, whole = by_block(signal)
    np.testing.assert_allclose(
        np.hstack(signal.features_at(at, width)), whole[blocks.at(at)], atol=1e-5
    )
    alone = by_block(signal_of(x[220:]))[1]
    np.testing.assert_allclose(alone, whole[-len(alone) :], atol=1e-4)
    monkeypatch.setattr(windows, "_BLOCKS_AT_ONCE", 7)
    np.testing.assert_allclose(by_block(signal)[1], whole, atol=1e-5)


def test_the_first_neighbour_is_the_nearest_subsequence_that_does_not_overlap(random):
    x, at = random.normal(size=300), np.arange(4, 296)
    blocks = Blocks(at, at + 1, 0 * at, 0 * at + 300)
    found = nearest_subsequences(signal_of(x), blocks, 8).target.reshape(-1, 3)
    distances = cdist(*[np.lib.stride_tricks.sliding_window_view(x, 8)[:-1]] * 2, "correlation")
    distances[(at - at[:, None] >= -12) & (at - at[:, None] < 12)] = np.inf
    assert np.mean(found[:, 0] == at[distances.argmin(1)]) > 0.99
    assert np.abs(found - at[:, None]).min() >= 12 and np.abs(np.diff(np.sort(found))).min() > 4


def test_slow_features_unmix_the_slow_source(random):
    slow = np.sin(np.arange(4000) / 90)
    mixed = np.c_[slow, 5 * random.normal(size=(4000, 3))] @ random.normal(size=(4, 4))
    mixed -= mixed.mean(0)
    lagged = mixed[1:].T @ mixed[:-1] / 4000
    found = slow_features(mixed, np.cov(mixed.T), (lagged + lagged.T) / 2, 1e7)
    assert abs(np.corrcoef(found[:, 0], slow)[0, 1]) > 0.99
    # The variance of an axis is its autocorrelation, over that of the first.
    assert found[:, 0].var() > 0.95 and found[:, 1].var() < 0.1


def test_merging_passes_through_the_true_states_and_their_true_pairs(random):
    states = random.integers(4, size=40).repeat(20)
    points = np.float32([[0, 0], [0, 3], [9, 0], [9, 3]])[states] + random.normal(size=(800, 2))
    points = np.float32(points - points.mean(0))
    paths = agglomerate(points, np.full(800, 4.0), bisecting_partition(points, 12), None)
    by_count = {path.max() + 1: path for path in paths}
    assert adjusted_rand_score(states, by_count[4]) > 0.97
    assert adjusted_rand_score(states // 2, by_count[2]) == 1


def test_agreement_is_normalised_mutual_information(random):
    left = random.integers(3, size=(2, 512), dtype=np.uint8)
    right = np.where(random.random((3, 512)) < 0.6, left[0], 4).astype(np.uint8)
    expected = [[normalized_mutual_info_score(a, b) for b in right] for a in left]
    found = normalised_information(left, right, np.ones((2, 3), bool))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_discriminant_is_that_of_scikit_learn(random):
    labels = np.arange(3000) % 3
    x = np.float32((random.normal(size=(3000, 4)) + np.eye(4)[labels]) @ random.normal(size=(4, 4)))
    features = Features(*np.split(x, [1, 2, 3, 3], 1))
    found = np.exp(-Discriminant.fit(features, labels, 1, 1e9)(features)) - 0.01
    expected = LinearDiscriminantAnalysis().fit(x, labels).predict_proba(x)
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_missing_value_is_filled_from_its_own_stretch_only():
    values = np.array([[1, np.nan, 3, np.nan, np.nan, 6]]).T
    assert forward_filled(values, np.array([4, 2])).ravel().tolist() == [1, 1, 3, 3, 0, 6]


def test_only_what_wanders_counts_as_drift(random):
    walk, steps = random.normal(size=3000).cumsum(), np.repeat([0, 1, 3], 1000)
    features = np.c_[walk, steps, np.zeros(3000)] + 0.1 * random.normal(size=(3000, 3))
    assert scaled(features)[0].drifts.tolist() == [True, False, False]


def test_ramps_between_levels_are_no_drift(random):
    ramps = np.interp(np.arange(3000), [900, 1020, 2000, 2120], [0, 1, 1, 0])
    assert not scaled((ramps + 0.05 * random.normal(size=3000))[:, None])[0].drifts.any()


def test_a_spike_neither_silences_its_feature_nor_bends_the_other_values():
    features = np.sin(np.arange(3000)[:, None] / 9 + [0, 1])
    features[[500, 501, 2500], 0] = 30, -50, 20
    values = scaled(features)[1]
    calm = values[600:2400]
    assert calm[:, 0].std() == pytest.approx(calm[:, 1].std(), rel=0.1)
    assert np.corrcoef(calm[:, 0], features[600:2400, 0])[0, 1] == pytest.approx(1)
    assert values[500, 0] > values[2500, 0] > 2 * calm[:, 0].max()


@pytest.mark.parametrize(("exponent", "weight"), [(0, 1), (2, 1 / 16)])
def test_a_feature_that_is_seldom_known_can_count_less(exponent, weight):
    features = np.tile(np.float32([[1, 1], [-1, -1]]), (1000, 1))
    features[500:, 1] = np.nan
    spread = scaled(features, [500] * 4, presence=exponent)[1].std(0)
    assert spread[1] / spread[0] == pytest.approx(weight, rel=1e-3)


def test_a_duration_in_time_needs_a_rate():
    assert duration_in_steps("0.4s", 30) == duration_in_steps("400 ms", 30) == pytest.approx(12)
    assert duration_in_steps("12", None) == 12
    with pytest.raises(InputError, match=r"data\.fps"):
        duration_in_steps("0.4s", None)


def test_blocks_are_interpolated_between_their_middles_and_never_across_stretches(random):
    blocks, values = Blocks.of(np.array([12, 8]), 4), random.normal(size=(5, 2)).astype(np.float32)
    middles = (blocks.first + blocks.stop - 1) / 2
    for found, own in zip(windows.by_step(values, blocks).T, values.T, strict=True):
        expected = (
            np.interp(range(12), middles[:3], own[:3]),
            np.interp(range(12, 20), middles[3:], own[3:]),
        )
        np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-6)


def test_two_states_with_one_mean_have_finite_statistics():
    points, path = np.float32([[1], [1], [-1], [-1]]), np.array([0, 1, 2, 2])
    statistics = separation(points, np.array([[4.0]]), path, np.array([0, 1, 2, 4]))
    assert np.isfinite(statistics).all()
