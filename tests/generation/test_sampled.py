"""The transition that samples: its parts against plain arithmetic, and what it learns."""

import numpy as np
import pytest
import torch
from scipy.signal import periodogram

from seqdis.core import train
from seqdis.seqvae.generators.transition.augmentation import spliced
from seqdis.seqvae.generators.transition.bootstrap import Blocks
from seqdis.seqvae.generators.transition.past import LAGS, Past
from seqdis.seqvae.generators.transition.transition import SampledTransition

SLOW, FAST = 0.05, 0.2


def rhythms(seed):
    """A tone whose phase wanders, so that its average future is flat."""
    random = np.random.default_rng(seed)
    frequency = np.tile([SLOW, FAST], 8).repeat(random.integers(120, 200, 16))
    phase = (2 * np.pi * frequency + 0.1 * random.normal(size=len(frequency))).cumsum()
    return np.sin(phase)[:, None] + 0.03 * random.normal(size=(len(phase), 1)), frequency


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = {"train.steps": 400, "train.batch_size": 16, "model.transition_width": 48}
    out = tmp_path_factory.mktemp("run")
    return train(data=[rhythms(0)[0]], policies=2, out=out, device="cpu", settings=settings)


def policy_of(run, wanted):
    series, frequency = rhythms(1)
    return int(np.bincount(run.segment([series]).policy[frequency == wanted]).argmax())


def pitch(series):
    frequencies, power = periodogram(series[..., 0])
    return frequencies[power.mean(0).argmax()]


@pytest.mark.parametrize("temperature", [0, 1])
def test_a_rhythm_lives_for_a_thousand_steps_and_follows_a_switch(run, temperature):
    contexts = rhythms(2)[0][:128].reshape(4, 32, 1)
    plan = np.repeat([policy_of(run, FAST), policy_of(run, SLOW)], 500)
    made = np.asarray(run.generate(contexts, policy=plan, context=32, temperature=temperature))
    for stretch, frequency in ((made[:, 300:500], FAST), (made[:, 800:], SLOW)):
        assert pitch(stretch) == pytest.approx(frequency, rel=0.2)
        assert stretch.std(1).mean() == pytest.approx(0.5**0.5, rel=0.35)


def test_only_a_temperature_above_zero_gives_other_samples(run):
    def made(temperature, seed):
        return np.asarray(run.generate(policy=0, length=20, temperature=temperature, seed=seed))

    assert np.array_equal(made(0, 1), made(0, 2))
    assert np.abs(made(1, 1) - made(1, 2)).mean() > 0.05


def test_noise_keeps_the_bursts_and_the_shared_jumps_of_the_data():
    """Two channels jump up together for two steps, and are otherwise still."""
    torch.manual_seed(0)
    onsets = (torch.rand(400, 1, 64) < 0.03).float()
    changes = (onsets + onsets.roll(1, 2)).clamp(max=1).mT.expand(-1, -1, 2)
    transition, codes = SampledTransition(2, 1, 8).requires_grad_(False), torch.zeros(400, 64, 1)
    transition.reach.fill_(8)
    transition.bounds *= 100
    transition.waypoint.head.weight.zero_(), transition.waypoint.head.bias.zero_()
    transition.step.head.weight.zero_(), transition.step.head.bias.zero_()
    transition.waypoint.power.zero_(), transition.step.power.zero_()
    transition.keep_residuals(changes.cumsum(1), codes)
    advance = transition.start(torch.zeros(50, 4, 2), codes[:50, :4], 1)
    made = torch.cat([advance(codes[:50, :1], codes[:50, :1, :0]) for _ in range(64)], 1).diff(
        dim=1
    )
    torch.testing.assert_close(made[..., 0], made[..., 1])
    assert ((made.abs() < 0.01) | (made > 0.5)).all()
    assert 0.01 < made.mean() < 0.15
    assert (made[:, 1:] * made[:, :-1]).sum() / made.sum() > 0.3


def test_a_block_is_followed_by_the_next_only_while_that_is_near():
    torch.manual_seed(0)
    hidden, usable = torch.arange(400.0).view(4, 100, 1), torch.ones(4, 100, dtype=bool)
    usable[3, 50] = False
    blocks = Blocks.of(hidden, torch.zeros(4, 100, 1, 1), usable)
    # Near its successor; far from it; at the end of a window; before a gap; at the start.
    places = torch.tensor([18.0, 250, 106, 356, 20]).repeat(200)[:, None]
    chosen = blocks.choose(places, torch.tensor([10, 10, 99, 349, -1]).repeat(200)).view(200, 5)
    assert (chosen[:, 0] == 11).float().mean().item() == pytest.approx(0.8, abs=0.1)
    assert (chosen[:, 1:] - torch.tensor([250, 106, 355, 20])).abs().max() <= 9
    assert chosen[:, 1:].mode(0).values.eq(chosen[:, 1:]).float().mean() < 0.2


def test_the_past_is_the_same_read_at_once_or_step_by_step():
    states = torch.randn(3, 2 * LAGS, 2, generator=torch.Generator().manual_seed(0))
    states[0, :2], states[1, 4, 0] = torch.nan, torch.nan
    past = Past.of(states[:, :5]).steps(slice(-1, None))
    for step in states[:, 5:].split(1, 1):
        past = past.then(step)
    torch.testing.assert_close(past.offsets[:, 0], (states[:, -LAGS - 1 : -1] - states[:, -1:]).mT)
    torch.testing.assert_close(past.volatility, Past.of(states).volatility[:, -1:])


def test_a_spliced_change_ends_in_the_states_of_its_new_policy():
    torch.manual_seed(0)
    policy = (1.0 + torch.arange(400) % 2)[:, None, None].repeat(1, 32, 1)
    states, told = spliced(policy, policy, fade_steps=4)
    assert 20 < (told[:, -1] != policy[:, -1]).sum() < 100
    assert torch.equal(states[:, -1], told[:, -1])
    assert torch.equal(states[:, 0], policy[:, 0])
    assert states.diff(dim=1).abs().max() < 0.4
    assert 150 < (told[:, 0] == 0).sum() < 250
