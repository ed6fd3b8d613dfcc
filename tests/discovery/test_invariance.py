"""Changes to the data that must not change the answer."""

import numpy as np
import pytest
from made_up_states import regimes
from scipy.signal import lfilter
from sklearn.metrics import adjusted_mutual_info_score as ami

from seqdis.seqvae import Segmenter

pytestmark = pytest.mark.parametrize("seed", range(2))


def score(labels, recordings):
    return ami(labels, np.concatenate(Segmenter().fit_predict(recordings)))


def bouts(random, states, count, shortest, longest):
    order = random.integers(1, states, count).cumsum() % states
    return order.repeat(random.integers(shortest, longest, count))


def test_a_recording_comes_as_two_files(seed):
    random, labels = np.random.default_rng(seed), np.repeat([0, 1, 2], [700, 900, 600])
    phase = 2 * np.pi * np.arange(2200) / 31.3
    x = np.sin(phase) + 0.5 * np.sin(2 * phase + 2 * labels) + 0.15 * random.normal(size=2200)
    assert score(labels, [x[:1000], x[1000:]]) > 0.9 * max(score(labels, [x]), 0.85)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_folder_holds_a_copy_of_a_file(seed, noise):
    x, labels = regimes("rhythms", 3, 120, 2, seed, steps=2500)
    copy = x + noise * np.random.default_rng(seed).normal(size=x.shape)
    assert score(np.tile(labels, 2), [x, copy]) > 0.9 * max(score(labels, [x]), 0.85)


def test_idle_channels_sit_at_another_level_in_each_episode(seed):
    random = np.random.default_rng(seed)
    episodes = [np.repeat([0, 1, 2, 0], random.integers(25, 60, 4)) for _ in range(30)]
    busy = [np.eye(3)[own] + 0.1 * random.normal(size=(len(own), 3)) for own in episodes]
    idle = [random.normal(size=6) + 0.01 * random.normal(size=(len(own), 6)) for own in episodes]
    assert score(np.concatenate(episodes), [*map(np.hstack, zip(busy, idle, strict=True))]) > 0.9


def test_set_points_are_reached_with_a_lag(seed):
    random = np.random.default_rng(seed)
    labels, keep = bouts(random, 3, 20, 400, 800), np.exp(-1 / 60)
    x = lfilter([1 - keep], [1, -keep], labels) + 0.03 * random.normal(size=len(labels))
    found = Segmenter(random_state=0).fit_predict(x)
    assert found.max() == 2 and ami(labels, found) > 0.85


def test_rhythms_follow_a_strict_timetable(seed):
    labels = np.arange(3000) // 20 % 3
    x = np.sin(np.array([0.7, 1.4, 2.4])[labels].cumsum())
    x += 0.05 * np.random.default_rng(seed).normal(size=3000)
    assert score(labels, [x]) > 0.7


def test_channels_of_noise_are_added_or_the_first_steps_are_cut(seed):
    x, labels = regimes("both", 5, 100, 3, seed, steps=6000)
    plain, noise = score(labels, [x]), np.random.default_rng(seed).normal(size=(len(x), 20))
    assert plain > 0.9
    assert min(score(labels, [np.c_[x, noise]]), score(labels[37:], [x[37:]])) > 0.9 * plain


def test_fill_codes_in_training_change_only_their_neighbours(seed):
    x, _ = regimes("rhythms", 4, 150, 3, seed, steps=9000)
    x += 0.6 * np.random.default_rng(seed).normal(size=x.shape)
    spoilt = x.copy()
    spoilt[[2000, 6001]] = 32767
    clean, found = (Segmenter(random_state=0).fit_predict(own) for own in (x, spoilt))
    assert clean.max() == 3 and np.mean(clean != found) < 0.02
