"""The statistics of `compare`, against SciPy, plain loops and simulated studies."""

from functools import partial
from itertools import combinations, product

import compare_power
import numpy as np
import pytest
from scipy import stats

from seqdis.cli.comparison.multiple_testing import joint_tests
from seqdis.cli.comparison.permutation import compare_units, min_p


def test_p_values_and_effects_match_an_enumeration():
    a, b = np.random.default_rng(0).normal([[[0]], [[1]]], size=(2, 5, 1))
    both = np.r_[a, b].ravel()
    splits = [(both[list(own)], np.delete(both, own)) for own in combinations(range(10), 5)]
    welch = [abs(stats.ttest_ind(*split, equal_var=False).statistic) for split in splits]
    apart = compare_units(a, b, paired=False)
    assert apart["p"][0] == pytest.approx(np.mean(np.array(welch) >= welch[0] - 1e-9))
    assert min_p(5, 5, paired=False) == 2 / 252
    cohen = stats.ttest_ind(b, a).statistic[0] * np.sqrt(2 / 5)
    assert apart["effect"][0] == pytest.approx(cohen * (1 - 3 / 31))
    flips = [abs(np.dot(signs, b - a)[0]) for signs in product([1, -1], repeat=5)]
    paired = compare_units(a, b, paired=True)
    assert paired["p"][0] == pytest.approx(np.mean(np.array(flips) >= flips[0] - 1e-9))


def test_missing_and_constant_measures_are_not_made_up():
    a = np.array([[1, 1, 0, 1], [2, np.nan, 0, 1], [3, np.nan, 0, 1], [np.nan, np.nan, 0, 1]])
    b = np.array([[4, 2, 0, 2], [5, 3, 0, 2], [6, 4, 0, 2], [7, 5, 0, 2]], float)
    result = compare_units(a, b, paired=False)
    assert result["units_a"].tolist() == [3, 1, 4, 4]
    np.testing.assert_allclose(result["p"], [2 / 35, np.nan, np.nan, 2 / 70])
    assert np.isnan(result["effect"][1:]).all()
    assert compare_units(a, b, paired=True)["mean_b"][0] == 5


@pytest.mark.parametrize("paired", [False, True])
def test_intervals_and_drawn_permutations_match_scipy(paired):
    a, b = np.random.default_rng(0).normal([[[0]], [[0.8]]], [[[1]], [[2]]], size=(2, 15, 3))

    def t_test(x, y, axis=0):
        test = stats.ttest_rel if paired else partial(stats.ttest_ind, equal_var=False)
        return test(y, x, axis=axis)

    result = compare_units(a, b, paired=paired)
    low, high = t_test(a, b).confidence_interval()
    np.testing.assert_allclose(result["margin"], (high - low) / 2)
    kind = "samples" if paired else "independent"
    drawn = stats.permutation_test(
        (a, b),
        lambda x, y, axis: abs(t_test(x, y, axis).statistic),
        permutation_type=kind,
        alternative="greater",
        random_state=1,
    )
    np.testing.assert_allclose(result["p"], drawn.pvalue, atol=0.02)


def every_t(a, b, paired):
    """Return |t| as (orders, measures), with the real order first."""
    if paired:
        flipped = np.array(list(product([1, -1], repeat=len(a))))[..., None] * (b - a)
        return abs(stats.ttest_1samp(flipped, 0, axis=1).statistic)
    both = np.r_[a, b]
    orders = [list(own) for own in combinations(range(len(both)), len(a))]
    rest = [np.delete(both, own, 0) for own in orders]
    return abs(stats.ttest_ind(both[orders], rest, axis=1, equal_var=False).statistic)


def welch_and_holm(a, b):
    """Each t has Welch's degrees of freedom, or those of the median variance ratio if fewer."""
    m, n = len(a), len(b)
    logs = np.log(b.var(0, ddof=1) / a.var(0, ddof=1))
    ratio = np.exp(np.median(logs)) / stats.f.median(n - 1, m - 1)
    usual = (1 / m + ratio / n) ** 2 / (1 / m**2 / (m - 1) + (ratio / n) ** 2 / (n - 1))
    welch = stats.ttest_ind(a, b, equal_var=False)
    p = 2 * stats.t.sf(abs(welch.statistic), np.minimum(welch.df, usual))
    return [min(1, max(other * (p >= other).sum() for other in p[p <= own])) for own in p]


@pytest.mark.parametrize(("sizes", "paired"), [((5, 5), False), ((4, 6), False), ((7, 7), True)])
def test_the_correction_is_the_step_down_maximum_or_welch_and_holm(sizes, paired):
    random, family = np.random.default_rng(0), np.array(list("aaaabbb"))
    a, b = (random.normal(size=(size, 7)) for size in sizes)
    b += [4, 2, 1, 0, 3, 0, 0]
    t, expected = every_t(a, b, paired), np.zeros(7)
    for name in "ab":
        left, so_far = sorted(np.flatnonzero(family == name), key=lambda one: -t[0, one]), 0
        while left:
            so_far = max(so_far, np.mean(t[:, left].max(1) >= t[0, left[0]] - 1e-9))
            expected[left.pop(0)] = so_far
        if not paired:
            own = family == name
            holm = welch_and_holm(a[:, own], b[:, own])
            expected[own] = np.maximum(expected[own], holm)
    corrected = joint_tests(a, b, family, paired=paired).corrected
    np.testing.assert_allclose(corrected, expected, rtol=1e-6)


def test_both_tests_hold_their_level_over_all_assignments_though_values_are_missing_or_tie():
    random, family = np.random.default_rng(0), np.arange(12) // 6
    values = random.lognormal(size=(10, 12)).round()
    values[random.random(values.shape) < 0.25] = np.nan
    results = [
        joint_tests(values[list(own)], np.delete(values, own, 0), family, paired=False)
        for own in combinations(range(10), 5)
    ]
    overall = [result.overall for result in results]
    least = [[np.nanmin(result.corrected[family == n]) for result in results] for n in (0, 1)]
    for p in np.array([overall, *least]):
        assert ((p[:, None] >= p).mean(1) <= p + 1e-9).all()


@pytest.mark.parametrize("sizes", [(5, 5), (4, 10)])
def test_threefold_spreads_with_equal_means_seldom_give_a_finding(sizes):
    random, alarms = np.random.default_rng(0), []
    for _ in range(300):
        a, b = 3 * random.normal(size=(sizes[0], 20)), random.normal(size=(sizes[1], 20))
        result = joint_tests(a, b, np.zeros(20), paired=False)
        holm = 20 * stats.ttest_ind(a, b, equal_var=False).pvalue.min()
        assert result.corrected.min() >= min(holm, 1) * (1 - 1e-6)
        alarms.append([result.corrected.min() <= 0.05, result.overall <= 0.05])
    assert (np.mean(alarms, 0) <= 0.05).all()


def test_the_overall_test_finds_many_small_differences_that_no_single_test_does():
    a, b = np.random.default_rng(0).normal([[[0]], [[0.7]]], size=(2, 5, 200))
    result = joint_tests(a, b, np.zeros(200), paired=False)
    assert result.overall < 0.02 < 0.05 < result.corrected.min()


def test_bouts_four_times_as_long_are_found_among_20_policies_with_5_animals_a_group():
    studies = [compare_power.study(seed, 20, 5, False, longer=4) for seed in range(40)]
    assert (np.mean([compare_power.finds(one, "bout_steps") for one in studies], 0) >= 0.9).all()


def test_with_no_effect_each_family_seldom_raises_an_alarm():
    alarms = [compare_power.alarms(compare_power.study(seed, 20, 5, False)) for seed in range(100)]
    assert (np.sum(alarms, 0) <= stats.binom.ppf(0.99, 100, 0.05)).all()


def test_a_lone_difference_is_found_among_more_tests_than_there_are_permutations_for():
    result = compare_power.study(0, 30, 9, False, longer=2)
    tests = result.tests.columns()
    assert (compare_power.finds(result, "bout_steps"), result.warnings) == ([True, True], ())
    assert not (tests["p_corrected"] < tests["p"]).any()
