"""Channels that are given: naming them, answering them, and the linear forecast beside them."""

import numpy as np
import polars as pl
import pytest
import torch
from scipy.ndimage import gaussian_filter1d

from seqdis.core import InputError, load, train
from seqdis.seqvae.generators.transition.linear import Ridge

GAINS = {"along": 1.0, "against": -1.0}
SMALL = {"train.steps": 200, "train.batch_size": 12, "train.learning_rate": 0.015}
SMALL |= {"model.transition_width": 32}


def plant(seed):
    """The output rests above or below the stimulus's own level, so examples can name its laws."""
    random = np.random.default_rng(seed)
    stimulus = 3 * gaussian_filter1d(random.normal(size=2400), 3)
    gain = np.tile(list(GAINS.values()), 12).repeat(100)
    output = gain * (stimulus + 3) + 0.03 * random.normal(size=2400)
    return pl.DataFrame({"time": range(2400), "u": stimulus, "y": output, "goal": 2.0})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    examples = {"start": [10, 110, 210, 310], "end": [90, 190, 290, 390], "name": [*GAINS] * 2}
    out = tmp_path_factory.mktemp("run")
    train(data=plant(0), inputs="U,goal", examples=examples, out=out, settings=SMALL)
    return load(out, device="cpu")


@pytest.mark.parametrize("law", GAINS)
def test_the_same_stimulus_is_answered_by_the_law_that_is_asked_for(run, law):
    data = plant(1)
    new = run.generate(data, policy=law, context=8, length=60, temperature=0)
    assert new.channels == ("u", "y", "goal")
    stimulus, output, goal = new.values.T
    assert np.array_equal(stimulus, data["u"][8:68]) and (goal == 2).all()
    assert np.corrcoef(output[20:], GAINS[law] * stimulus[20:])[0, 1] > 0.8


def test_a_step_does_not_depend_on_later_inputs_and_simulates_alike(run):
    data = plant(1)
    whole = run.generate(data, policy="against", context=8, length=12).values
    simulation = run.simulate(data[:8])
    stepped = [simulation.step("against", inputs=(u, 2)) for u in data["u"][8:20]]
    np.testing.assert_allclose(stepped, whole, atol=1e-4)
    assert simulation.step()[0] == data["u"][19]
    with pytest.raises(InputError, match="must be 2 numbers"):
        simulation.step(inputs=[1])


def test_the_future_of_the_inputs_is_not_made_up(run):
    with pytest.raises(InputError, match=r"needs 8 \+ 16 steps without a gap.* has 20"):
        run.generate(plant(1)[:20], context=8)


def test_a_forecast_is_set_beside_ridge_regression(run):
    found = run.evaluate()
    # One linear map cannot have both gains.
    assert found.metrics["forecast_gain_over_linear"] > 1
    assert any("below that of ridge regression" in sentence for sentence in found.summary)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": plant(0), "inputs": ["v"]}, "no column 'v'"),
        ({"data": plant(0), "inputs": ["u", "y"]}, "every channel"),
        ({"data": np.ones((8, 30, 2)).cumsum(0), "inputs": [2]}, "no channel '2'"),
        ({"data": plant(0), "inputs": ["u"], "preset": "tdvae"}, "need the preset pdvae"),
    ],
)
def test_inputs_that_cannot_be_used_are_refused(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(**options, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_ridge_recovers_a_map_and_shrinks_one_that_is_noise():
    torch.manual_seed(0)
    x, slope = torch.randn(120, 30) + 5, torch.randn(30)
    ridge = Ridge(30, 2, 2)
    ridge.fit(1, x, torch.stack([x @ slope + 3, torch.randn(120)], 1), torch.arange(120) < 60)
    new = torch.randn(1, 500, 30) + 5
    exact, noise = ridge(new, torch.ones(1, 500, dtype=int)).unbind(-1)
    torch.testing.assert_close(exact, new @ slope + 3, atol=1e-2, rtol=0)
    # Least squares would have a deviation of √(30 / 89).
    assert noise.std() < 0.4
