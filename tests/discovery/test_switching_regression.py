"""Policies as rules from the situation to the action."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import homogeneity_score

from seqdis.seqvae.policies.blocks import Blocks
from seqdis.seqvae.policies.discovery.discover import discover
from seqdis.seqvae.policies.discovery.selection import Request
from seqdis.seqvae.policies.scaling import Scaling, Weighting
from seqdis.seqvae.policies.switching_regression import SwitchingRegression

STEPS = 8000


@pytest.fixture
def random():
    return np.random.default_rng(0)


def bouts(random, states, shortest=150, longest=350):
    order = random.integers(1, states, STEPS).cumsum() % states
    return order[: STEPS // shortest + 1].repeat(
        random.integers(shortest, longest, STEPS // shortest + 1)
    )[:STEPS]


def smooth(random, channels):
    values = gaussian_filter1d(random.normal(size=(STEPS, channels)), 4, 0)
    return values / values.std(0)


def controlled(random, inputs, labels):
    a, b = inputs.T
    laws = np.c_[a, -b, a * b, np.abs(a)]
    drive = ((laws - laws.mean(0)) / laws.std(0))[np.arange(STEPS), labels]
    output = lfilter([0, 0.3], [1, -0.7], drive + 0.1 * random.normal(size=STEPS))
    return np.float32(np.c_[output, inputs])


def found_in(x, **request):
    return discover(x, np.array([len(x)]), np.zeros(1, int), Request(**request))


def path_of(found, x, level=0):
    return found.label(x, np.array([len(x)]), level).path


def test_each_mode_follows_one_of_the_laws_that_made_the_data(random):
    labels, given = bouts(random, 2), random.normal(size=STEPS)
    output = np.where(labels, 1.0, -0.5) * given + 0.1 * random.normal(size=STEPS)
    sums = np.pad(np.c_[output, given].cumsum(0), ((1, 0), (0, 0)))
    transition = SwitchingRegression.fit(sums, 1, Blocks.of(np.array([STEPS]), 8), 1)
    modes = transition(sums, Blocks.of(np.array([STEPS]), 16), 16)
    np.testing.assert_allclose(modes.sum(1), 1, atol=1e-5)
    by_block = labels.reshape(-1, 16)
    pure = np.ptp(by_block, 1) == 0
    assert homogeneity_score(by_block[pure, 0], modes.argmax(1)[pure]) > 0.95


@pytest.mark.parametrize("channels", [1, 4])
def test_noise_has_no_modes(random, channels):
    x, every = np.float32(random.normal(size=(STEPS, channels))), np.ones(STEPS, bool)
    assert not Scaling.with_transitions(x, np.array([STEPS]), Weighting(), every)[1].transitions


def test_laws_of_one_mean_and_size_label_a_new_recording(random):
    known, labels = bouts(random, 4), bouts(random, 4)
    found = found_in(controlled(random, smooth(random, 2), known), weighting=Weighting(inputs=2))
    assert len(found.summaries[0].shares) == 4
    assert ami(labels, path_of(found, controlled(random, smooth(random, 2), labels))) > 0.85


def test_the_patterns_of_the_inputs_are_no_policies(random):
    regimes, labels = bouts(random, 2, 300, 600), bouts(random, 3)
    inputs = smooth(random, 2) * np.where(regimes, 1.5, 0.6)[:, None] + regimes[:, None]
    given = {"weighting": Weighting(inputs=2)}
    x = controlled(random, inputs, 0 * labels)
    assert ami(regimes, path_of(found_in(x), x)) > 0.5
    assert len(found_in(x, **given).summaries[0].shares) == 1
    x = controlled(random, inputs, labels)
    assert ami(labels, path_of(found_in(x, **given), x)) > 0.7


def test_each_subset_of_features_gets_a_level_in_the_order_of_their_priors(random):
    first, second = bouts(random, 3), bouts(random, 2, 60, 120)
    x = np.float32(np.c_[first, second, -second] + 0.2 * random.normal(size=(STEPS, 3)))
    found = found_in(x, subsets=[((0,), -20.0), ((1, 2), 0.0)])
    assert ami(second, path_of(found, x)) > 0.95 and ami(first, path_of(found, x, 1)) > 0.95
