"""With default settings, made-up states are found, and none where there are none."""

import numpy as np
import pytest
from attrs import evolve
from scipy.ndimage import gaussian_filter1d
from sklearn.metrics import adjusted_mutual_info_score as ami
from states import covering

from seqdis.core import Sequences, train
from seqdis.seqvae import Segmenter
from seqdis.seqvae.policies.discovery import discover
from seqdis.seqvae.policies.discovery.selection import select


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def fit(tmp_path):
    return lambda x, **options: train(data=[x], generator=False, out=tmp_path, **options)


def bouts(random, states, count, shortest, longest):
    order = random.integers(1, states, count).cumsum() % states
    return order.repeat(random.integers(shortest, longest, count))


def noisy(random, values, size=0.1):
    values = np.reshape(values, (len(values), -1))
    return values + size * random.normal(size=values.shape)


def rhythms(random, count=24):
    labels = bouts(random, 3, count, 60, 140)
    return noisy(random, np.sin(np.array([0.3, 0.8, 1.9])[labels].cumsum())), labels


def test_eight_levels_are_labelled_to_the_step(fit, random):
    labels = bouts(random, 8, 60, 30, 50)
    x = noisy(random, labels)
    assert ami(labels, fit(x).segment([x]).policy) == pytest.approx(1)


def test_rhythms_label_a_new_recording_with_honest_probabilities(fit, random):
    run = fit(rhythms(random)[0])
    x, labels = rhythms(random)
    found = run.segment([x])
    assert run.model.policies == 3 and ami(labels, found.policy) > 0.9
    shares = np.bincount(found.policy) / len(labels)
    np.testing.assert_allclose(run.encode([x]).probability[0], shares, atol=0.05)


def test_waveforms_of_one_spectrum_that_each_occur_once(fit, random):
    ramp = np.arange(1400) % 23.7 / 23.7
    labels = np.repeat([0, 1], [800, 600])
    x = noisy(random, np.where(labels, ramp, 1 - ramp), 0.05)
    assert ami(labels, fit(x).segment([x]).policy) > 0.9


def test_square_waves_are_parted_by_their_tempo_and_not_into_high_and_low(fit, random):
    states = np.repeat([0, 1], [60, 140])
    halves = np.round(np.array([40, 15])[states] * random.uniform(0.7, 1.3, 200)).astype(int)
    x = noisy(random, (np.arange(200) % 2).repeat(halves), 0.02)
    assert ami(states.repeat(halves), fit(x).segment([x]).policy) > 0.9


def test_states_that_differ_only_in_the_way_of_turning(fit, random):
    labels = bouts(random, 2, 16, 80, 160)
    angle = np.where(labels, 0.4, -0.4).cumsum()
    x = noisy(random, np.c_[np.cos(angle), np.sin(angle)])
    run = fit(x)
    assert run.model.policies == 2 and ami(labels, run.segment([x]).policy) > 0.8


def test_gaits_are_states_and_phases_of_chance_are_not(fit, random):
    lengths = random.integers(70, 130, 21)
    labels = (random.integers(1, 3, 21).cumsum() % 3).repeat(lengths)
    time = np.arange(len(labels))
    x = noisy(random, np.sin(np.c_[0.5 * time, 0.5 * time + labels * np.pi / 2]))
    assert fit(x).model.policies == 3
    phases = (7 * random.random((21, 2))).repeat(lengths, 0)
    x = noisy(random, np.sin((np.array([0.3, 0.8, 1.9])[labels] * time)[:, None] + phases))
    assert ami(labels, fit(x, overwrite=True).segment([x]).policy) > 0.85


def test_one_telling_channel_among_forty(fit, random):
    labels = bouts(random, 3, 12, 80, 160)
    x = np.c_[random.normal(size=(len(labels), 39)), noisy(random, labels)]
    assert ami(labels, fit(x).segment([x]).policy) > 0.9


def test_a_series_of_240_steps_and_a_rare_state(fit, random):
    labels = np.repeat([0, 1, 0], [110, 24, 106])
    x = noisy(random, labels)
    assert fit(x).segment([x]).policy.tolist() == labels.tolist()


def test_states_on_a_timetable_are_no_cycle(fit, random):
    labels = np.arange(2400) // 200 % 2
    x = noisy(random, np.sin(np.where(labels, 0.3, 1.1).cumsum()))
    assert ami(labels, fit(x).segment([x]).policy) > 0.85


@pytest.mark.parametrize("kind", ["noise", "sine", "whole-step sine", "beat", "constant", "walk"])
def test_what_has_no_states_gets_one_policy(fit, random, kind):
    time = np.arange(1500)
    x = {
        "noise": random.normal(size=(1500, 2)),
        "sine": noisy(random, np.sin(time / 9)),
        "whole-step sine": np.sin(time * np.pi / 10)[:, None],
        "beat": np.sin(2 * np.pi * time / 13.504)[:, None],
        "constant": np.ones((1500, 1)),
        "walk": random.normal(size=(1500, 1)).cumsum(0),
    }[kind]
    run = fit(x)
    findings = run.evaluate()
    assert run.model.policies == 1 and "one policy" in findings.summary[0]
    assert any("drift" in warning for warning in findings.warnings) == (kind == "walk")


@pytest.mark.parametrize(("asked", "found"), [(None, 2), (3, 3)])
def test_a_candidate_that_loses_a_state_gives_way_if_k_is_given(random, monkeypatch, asked, found):
    def spoiled(*given):
        """The first candidate joins two states, and has a single block for its third."""
        chosen = select(*given)
        path = (good := chosen.defaults[0]).path.clip(max=1)
        path[np.flatnonzero(path == 0)[3]] = 2
        return chosen._replace(defaults=[evolve(good, path=path), good])

    monkeypatch.setattr(discover, "select", spoiled)
    x = noisy(random, bouts(random, 3, 30, 60, 140))
    assert len(np.unique(Segmenter(asked).fit_predict(x))) == found


def test_a_number_that_the_data_lacks_is_kept_and_warned_of(fit, random):
    run = fit(x := random.normal(size=(600, 2)), policies=5)
    assert run.segment([x]).probability.shape == (600, 5)
    assert any("5 distinct policies" in warning for warning in run.evaluate().warnings)


@pytest.mark.parametrize("duration", [15, 60])
def test_a_set_duration_is_achieved(fit, random, duration):
    x = random.normal(size=(3000, 2))
    found = fit(x, policies=3, duration=duration).segment([x])
    assert found.bouts().duration.mean() == pytest.approx(duration, rel=0.25)


def test_gaps_and_not_sizes_part_clips(tmp_path, random):
    kinds, sizes = np.arange(120) % 2, random.uniform(0.7, 1.3, (120, 1))
    phases = np.where(kinds, 0.2, 1.2)[:, None] * np.arange(40) + 7 * random.random((120, 1))
    x = (sizes * np.sin(phases))[..., None]
    run = train(data=x, generator=False, out=tmp_path)
    assert ami(kinds, run.encode(x).policy) == pytest.approx(1)


def test_an_unbroken_range_of_postures_is_parted_alike_by_any_seed(tmp_path, random):
    bend, stretch, speed = gaussian_filter1d(random.normal(size=(3, 3000)), 6)
    back = np.cumsum(0.1 + speed)
    points = np.c_[back + 2, bend, back + 1 + stretch, -bend, back, np.zeros(3000)]
    names = tuple(f"{part}_{axis}" for part in ("nose", "mid", "tail") for axis in "xy")
    file = tmp_path / "poses.csv"
    np.savetxt(
        file, noisy(random, points, 0.01), delimiter=",", header=",".join(names), comments=""
    )
    options = {"data": file, "policies": 4, "settings": {"data.align": ["nose", "tail"]}}
    runs = [train(**options, generator=False, seed=k, out=tmp_path / f"{k}") for k in (0, 1)]
    assert ami(*(run.segment(file).policy for run in runs)) > 0.7


def test_label_scores_say_when_the_policies_saw_their_steps(tmp_path, random):
    x, labels = rhythms(random, 12)
    one = evolve(Sequences.from_array(x[None]), step_labels=labels.astype(str))
    run = train(data=one, generator=False, out=tmp_path)
    assert "these steps included" in " ".join(run.evaluate().summary)
    assert "these steps included" not in " ".join(run.evaluate(one.select([0], slice(500))).summary)


def test_covering_by_hand():
    assert covering(np.repeat([0, 1], 5), np.repeat([0, 1], [3, 7])) == pytest.approx(
        (3 / 5 + 5 / 7) / 2
    )
