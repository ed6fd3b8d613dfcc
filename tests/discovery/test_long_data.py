"""Finding and labelling in recordings far longer than the sample."""

import attrs
import numpy as np

from seqdis.seqvae.discovery import skimming
from seqdis.seqvae.discovery.choice import Request
from seqdis.seqvae.discovery.discover import discover
from seqdis.seqvae.discovery.lookalikes import Lookalikes
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.rule import Rule
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.discovery.tuning import Tuning
from seqdis.seqvae.discovery.views import View
from seqdis.seqvae.refining.labels import Labels

PERIODS = np.array([[9, 31], [23, 13], [14, 19]])


def signal(states):
    noise = 0.2 * np.random.default_rng(0).normal(size=(len(states), 2))
    steps = np.arange(len(states))[:, None]
    return (np.sin(2 * np.pi * steps / PERIODS[states]) + noise).astype(np.float32)


def test_a_state_that_an_even_sample_steps_over_is_sampled():
    states = (np.arange(200_000) // 20_000) % 2
    # The 16 even runs of 256 steps begin 13,316 steps apart.
    states[3000:5000] = 2
    tracks = Tracks(values=signal(states), lengths=np.array([len(states)]))
    tracks = attrs.evolve(tracks, values=np.c_[tracks.values, 1e-6 * (states == 2)])
    seen, random = np.ones(len(states), bool), np.random.default_rng(0)
    moments = Moments.of(tracks, seen, np.zeros(1, int), Tuning(moments=1024), random)
    assert np.count_nonzero(moments.tracks.values[moments.at, 2]) >= 3 * 60


def test_a_view_that_is_blind_to_a_rare_policy_is_not_asked_first():
    policy = np.repeat([0, 1], [9500, 500])
    noise = np.random.default_rng(0).normal(size=(10_000, 8)).astype(np.float32)
    apart = noise + 4 * policy[:, None].astype(np.float32)
    blind, keen = (Lookalikes(own, np.zeros(10_000), policy) for own in (noise, apart))
    views = [View(kind, 8) for kind in ("values", "spectrum", "shape", "values")]
    assert skimming.first_views(views, [blind, keen, keen, keen]).tolist() == [2, 3]
    assert skimming.first_views(views, [blind, keen, keen, blind]).tolist() == [0, 1, 2, 3]


def test_skimming_looks_at_few_steps_and_keeps_the_labels(monkeypatch):
    taught = (np.arange(3000) // 250) % 3
    request = Request(policies=3, tuning=Tuning(moments=1024))
    rule = discover(signal(taught), np.array([3000]), np.zeros(1, int), request, 0).rule
    rule = attrs.evolve(rule, switch=64.0)
    # The second stretch is too short to skim, and one bout is barely worth its two changes.
    states = np.repeat([0, 1, 0, 2, 1, 2], [3000, 70, 2500, 2431, 300, 300])
    x, lengths, votes, asked = signal(states), np.array([8001, 600]), Rule._votes, []
    monkeypatch.setattr(skimming, "SHORTEST_SKIMMED", 1000)
    full = attrs.evolve(rule, skims=False).costs(x, lengths)
    monkeypatch.setattr(Rule, "_votes", lambda *own: asked.append(len(own[2])) or votes(*own))
    skimmed = rule.costs(x, lengths)
    assert 600 < sum(asked) < 1500
    np.testing.assert_allclose(skimmed[-600:], full[-600:], atol=1e-4)
    exact, quick = (Labels.by_rule(rule, costs, lengths) for costs in (full, skimmed))
    assert np.count_nonzero(np.diff(quick.path)) == 5
    assert np.count_nonzero(quick.path != exact.path) <= 5
    assert np.abs(quick.probability - exact.probability).mean() < 0.02


def test_a_run_of_bulk_data_skims_short_recordings_too(monkeypatch):
    monkeypatch.setattr("seqdis.seqvae.discovery.discover.BULK", 3000)
    states, request = (np.arange(3000) // 500) % 3, Request(policies=3, tuning=Tuning(moments=512))
    x, votes, asked = signal(states), Rule._votes, []
    monkeypatch.setattr(Rule, "_votes", lambda *own: asked.append(len(own[2])) or votes(*own))
    for steps in (2999, 3000):
        rule = discover(x[:steps], np.array([steps]), np.zeros(1, int), request, 0).rule
        attrs.evolve(rule, switch=64.0).costs(x, np.array([3000]))
    assert asked[0] == 3000 > 2 * asked[1]
