"""Metrics are checked on models whose behaviour is known exactly."""

import math

import numpy as np
import pytest
import torch
from attrs import evolve
from toys import TINY

from seqdis.core import Sequences, train
from seqdis.core.evaluation import Evaluation
from seqdis.seqvae.metrics import agreement, confounds, counterfactual, pi_accuracy
from seqdis.seqvae.metrics.matching import Matching
from seqdis.seqvae.policies.finder import PolicyFinder

# Policy k of the perfect model is the dataset's direction DIRECTION[k].
DIRECTION = [2, 0, 3, 1]
MOVES = [[(0, -2), (0, 2), (-2, 0), (2, 0)][direction] for direction in DIRECTION]


class Shifter(torch.nn.Module):
    """Knows the moving digits exactly, but follows policy `obeys[k]` when asked for k."""

    policies = 4

    def __init__(self, obeys=(0, 1, 2, 3), brighter=0.0):
        super().__init__()
        self.obeys, self.brighter = obeys, brighter

    def policy_costs(self, batch):
        x = batch.values
        errors = [(x.roll(move, (-2, -1)).roll(1, 1) - x).square().sum((2, 3, 4)) for move in MOVES]
        costs = torch.stack(errors, -1)
        costs[:, 0] = costs[:, 1]
        return costs

    def policy_posterior(self, batch):
        return (-self.policy_costs(batch).sum(1)).softmax(-1)

    def policy_path(self, batch):
        costs = self.policy_costs(batch)
        return costs.argmin(-1), (-costs).softmax(-1)

    def roll_out(self, context, steps, *, policy, temperature):
        clips = []
        for frame, plan in zip(context.values[:, -1], policy.tolist(), strict=True):
            offsets = np.cumsum([MOVES[self.obeys[k]] for k in plan], 0).tolist()
            clips.append(torch.stack([frame.roll(offset, (-2, -1)) for offset in offsets]))
        return torch.stack(clips) + self.brighter


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(out=tmp_path_factory.mktemp("run"), steps=1, settings=TINY)


@pytest.fixture(scope="module")
def clips(run):
    return run.read().select(range(48))


def test_a_perfect_model_scores_perfectly(run, clips):
    findings = evolve(run, model=Shifter()).evaluate(clips)
    metrics = findings.metrics
    assert metrics["policy_accuracy"] == metrics["policy_nmi"] == 1
    assert min(metrics["pi_accuracy"], metrics["judge_accuracy"]) >= 0.95
    assert metrics["forecast_psnr"] == 100
    assert metrics["obedience"] == metrics["obedience_baseline"] == 1
    assert metrics["policy_shares"] == pytest.approx(np.bincount(clips.labels)[DIRECTION] / 48)
    assert findings.details["label_of_policy"] == {
        "0": "up",
        "1": "left",
        "2": "down",
        "3": "right",
    }
    assert not findings.warnings


def test_a_model_that_ignores_two_policies_is_caught(run, clips):
    findings = evolve(run, model=Shifter(obeys=(0, 0, 2, 2))).evaluate(clips)
    assert findings.metrics["pi_accuracy"] == pytest.approx(0.5, abs=0.04)
    assert findings.metrics["policy_divergence"] == 0
    assert findings.details["obedience_by_policy"] == [1, 0, 1, 0]
    assert any("does not obey: only 50%" in each for each in findings.warnings)
    assert any("0 and 1; 2 and 3 generate nearly the same" in each for each in findings.warnings)


def test_there_is_no_pi_accuracy_where_its_judge_is_at_chance(run, clips):
    blank = evolve(clips, values=0 * clips.values)
    found = pi_accuracy.measure(Evaluation(run=evolve(run, model=Shifter()), sequences=blank))
    assert found.metrics == {"judge_accuracy": 0.25}


def test_counterfactual_psnr_of_a_known_error(run, clips, installed):
    floats = evolve(clips, values=clips.values / 255)
    truth = installed.get("dataset", "moving-digits").load_truth()
    scored = Evaluation(run=evolve(run, model=Shifter(brighter=0.1)), sequences=floats, truth=truth)
    assert list(counterfactual.measure(scored).metrics.values()) == pytest.approx(
        [20] * 3, abs=0.01
    )


def test_an_untrained_model_and_an_unused_policy_draw_warnings(run, clips):
    unlabelled = evolve(clips.select(np.flatnonzero(clips.labels < 3)), labels=None)
    assert any("no better than a constant" in each for each in run.evaluate(unlabelled).warnings)
    warnings = evolve(run, model=Shifter()).evaluate(unlabelled).warnings
    assert [each[:16] for each in warnings] == ["Unused: policy 2"]


def test_policies_that_a_still_frame_reveals_draw_a_warning(run, clips):
    x = np.asarray(clips) / 2000 + clips.labels[:, None, None, None] / 4
    scored = Evaluation(run=evolve(run, model=Shifter()), sequences=Sequences.from_array(x))
    assert "may be the camera" in confounds.describe(confounds.measure(scored)).warnings[0]


def test_policies_that_follow_the_group_or_the_place_draw_warnings(run, clips):
    place = np.zeros((len(clips.values), 4))
    place[:, :2] = np.stack(divmod(clips.labels.repeat(20), 2), 1)
    placed = evolve(clips, groups=clips.labels.astype(str), anchors=place)
    findings = confounds.measure(Evaluation(run=evolve(run, model=Shifter()), sequences=placed))
    assert findings.metrics["recording_ami"] == findings.metrics["arena_ami"] == pytest.approx(1)
    assert len(confounds.describe(findings).warnings) == 2


def test_matching_is_one_to_one():
    labels, policy = np.array(list("aaabbbc")), np.array([1, 1, 1, 1, 1, 0, 1])
    paired = Matching.of(labels, policy, 2)
    assert (paired.policy_of, paired.hits.tolist()) == ({0: 1, 1: 0}, [3, 1, 0])


def test_steps_are_scored_where_they_have_labels(run, clips):
    # Left and right share one label, and the first step of each clip has none.
    names = np.where(clips.positions > 0, np.array(list("hhud"))[clips.labels].repeat(20), "")
    stepwise = evolve(clips, labels=None, step_labels=names)
    found = agreement.measure(Evaluation(run=evolve(run, model=Shifter()), sequences=stepwise))
    shares = np.bincount(clips.labels) / 48
    assert found.metrics["policy_accuracy"] == pytest.approx(1 - shares[:2].min())
    coarse, fine = (
        -sum(p * math.log(p) for p in s) for s in ([sum(shares[:2]), *shares[2:]], shares)
    )
    assert found.metrics["policy_nmi"] == pytest.approx(2 * coarse / (coarse + fine))


def test_discovered_policies_are_scored_as_encoded_in_one_pass(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    # Each clip changes its level once, so its policy is that of the longer part.
    labels, change = np.arange(40) % 2, random.integers(10, 50, 40)
    levels = labels[:, None] ^ (np.arange(60) >= change[:, None])
    given = Sequences.from_array(levels[..., None] + random.normal(0, 0.05, (40, 60, 1)))
    given = evolve(given, labels=labels)
    run = train(data=given, policies=2, generator=False, out=tmp_path)
    expected = Matching.of(labels, run.encode(given).policy, 2).confusion
    assert expected.all()
    steps, features = [], PolicyFinder.step_features
    monkeypatch.setattr(
        PolicyFinder,
        "step_features",
        lambda self, batch: steps.append(int(batch.lengths.sum())) or features(self, batch),
    )
    assert run.evaluate(given).details["confusion"] == expected.tolist()
    assert sum(steps) == 40 * 60
