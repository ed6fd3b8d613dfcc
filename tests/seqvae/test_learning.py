"""Small models really learn, on every path, and resume exactly."""

import numpy as np
import pytest
from shapes import shape_clips
from sklearn.metrics import adjusted_rand_score
from toys import TINY, drifting_blobs, interrupt_at, same_weights

from seqdis.core import InputError, Sequences, train

BLOBS = {"model.features": 16, "model.width": 32, "model.memory": 8, "train.device": "cpu"}
QUICK = {**BLOBS, "train.steps": 150}


def centres(clips):
    """Return (N, T, 2): the row and column of each frame's brightness."""
    weights = np.asarray(clips, float) ** 2
    return np.einsum(
        "nthw,chw->ntc", weights / weights.sum((2, 3), keepdims=True), np.mgrid[:12, :12]
    )


@pytest.mark.parametrize(
    "path",
    [
        pytest.param({}, id="fast"),
        pytest.param({"train.accelerate": False}, id="plain"),
        pytest.param({"train.device": "cuda"}, id="cuda-graph", marks=pytest.mark.gpu),
    ],
)
def test_pdvae_finds_policies_and_generates_under_the_chosen_one(tmp_path, path):
    settings = QUICK | {"train.steps": 50, "model.transition_width": 32} | path
    run = train(data=drifting_blobs(80)[0], policies=2, out=tmp_path, settings=settings)
    x, labels = drifting_blobs(20, seed=1)
    policy = run.encode(x).policy
    assert adjusted_rand_score(labels, policy) == 1
    right, down = policy[:2]
    moved = {
        name: centres(run.generate(x, policy=plan, context=1, temperature=0))[:, -1]
        - centres(x)[:, 0]
        for name, plan in {
            "right": [right] * 4,
            "down": [down] * 4,
            "both": [right, down] * 2,
        }.items()
    }
    # The blobs move 7/8 of a pixel in each step.
    np.testing.assert_allclose(moved["right"].mean(0), [0, 3.5], atol=0.8)
    np.testing.assert_allclose(moved["down"].mean(0), [3.5, 0], atol=0.8)
    np.testing.assert_allclose(moved["both"].mean(0), [1.75, 1.75], atol=0.9)


def test_tdvae_predicts_with_two_levels_and_jumps(tmp_path):
    run = train("tdvae", data=drifting_blobs(80)[0], out=tmp_path, steps=200, settings=BLOBS)
    assert run.evaluate().metrics["forecast_gain_over_last"] > 3
    with pytest.raises(InputError, match="cannot follow a policy"):
        run.generate(policy=0)


def test_a_rare_policy_is_found_and_their_number_chosen(tmp_path):
    x, labels = shape_clips(["right", "fade", "grow"], clips=400, frames=8, size=(16, 16))
    settings = {**BLOBS, "train.steps": 20}
    run = train(data=x[:300], out=tmp_path, settings=settings)
    assert run.model.policies == 3
    assert adjusted_rand_score(labels[300:], run.encode(x[300:]).policy) > 0.95


def regimes(count, length, seed):
    """A sensor that rests, shakes fast or swings slowly, in units far from 1."""
    random = np.random.default_rng(seed)
    state = (random.integers(1, 3, (count, length // 100)).cumsum(1) % 3).repeat(100, 1)
    phase = np.array([0, 1.2, 0.3])[state].cumsum(1)[..., None] + [0, np.pi / 2]
    wave = (state > 0)[..., None] * np.sin(phase) + 0.05 * random.normal(size=phase.shape)
    return wave * [300, 0.001] + [1000, 5], state


def test_a_series_is_segmented_and_generated_in_its_own_units(tmp_path):
    x, _ = regimes(3, 1500, seed=0)
    x[0, 200:203, 1] = np.nan
    run = train(data=x, policies=3, out=tmp_path, steps=200, device="cpu")
    new, state = regimes(2, 600, seed=1)
    path = run.segment(new).policy
    policy_of = [np.bincount(path[state.ravel() == each]).argmax() for each in range(3)]
    assert np.mean(path == np.take(policy_of, state.ravel())) > 0.9
    shaking = Sequences.from_array(new.reshape(12, 100, 2)[state[:, ::100].ravel() == 1, 20:])
    rest, shake = (
        np.asarray(run.generate(shaking, policy=k, context=8, temperature=0))[:, 4:, 0]
        for k in policy_of[:2]
    )
    assert shake.mean() == pytest.approx(1000, abs=100)
    assert shake.std() > 100 > 2 * rest.std(1).mean()


@pytest.mark.parametrize("moment", [("generator", 1), ("generator", 5)])
def test_pdvae_resumes_exactly_in_every_stage(tmp_path, moment):
    settings = {**TINY, "train.checkpoint_every": 2}
    options = {"data": drifting_blobs()[0], "steps": 6, "settings": settings}
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "cut", progress=interrupt_at(*moment), **options)
    resumed = train(out=tmp_path / "cut", resume=True, **options)
    assert same_weights(resumed, train(out=tmp_path / "whole", **options))
