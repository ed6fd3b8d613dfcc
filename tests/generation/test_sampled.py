"""The transition that samples: its parts against plain arithmetic, and what it learns."""

import numpy as np
import pytest
import torch
from scipy.signal import periodogram

from seqdis.core import train
from seqdis.seqvae.generators.transition.flow import ConditionalFlow
from seqdis.seqvae.generators.transition.lessons import with_changes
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


def test_the_flow_learns_two_modes_and_not_their_mean():
    torch.manual_seed(0)
    flow = ConditionalFlow(1, 1, 32)
    optimizer = torch.optim.Adam(flow.parameters(), 1e-2)
    for _ in range(400):
        share = torch.tensor([0.2, 0.8]).repeat(128)[:, None]
        x = 2 * torch.bernoulli(share) - 1 + 0.1 * torch.randn_like(share)
        optimizer.zero_grad()
        flow.error(x, 4 * share - 2).mean().backward()
        optimizer.step()
    drawn = flow.sample(torch.randn(2000, 1), torch.full((2000, 1), 4 * 0.8 - 2))
    assert (drawn > 0).float().mean().item() == pytest.approx(0.8, abs=0.07)
    assert (drawn.abs() < 0.4).float().mean() < 0.1


@pytest.mark.parametrize(("calmest", "heat"), [(2.0, 1.0), (0.78, 0.7), (0.1, 0.5)])
def test_noise_is_lowered_until_the_calmest_policy_does_not_tremble(calmest, heat, monkeypatch):
    torch.manual_seed(0)
    transition, policy = SampledTransition(2, 1, 8), (torch.arange(200) % 2)[:, None].expand(-1, 30)
    states = torch.randn(200, 30, 2) * torch.tensor([calmest, 5])[policy][..., None]
    states[:20, 3:], states[20:40, 9] = torch.nan, torch.nan

    def white_noise(past, codes, _):
        return transition.heat * torch.randn(len(past), codes.shape[1] - past.shape[1], 2)

    monkeypatch.setattr(transition, "roll_out", white_noise)
    transition.cool(states, torch.zeros(200, 30, 1), policy)
    assert transition.heat.item() == pytest.approx(heat)


def test_the_past_is_the_same_read_at_once_or_step_by_step():
    states = torch.randn(3, 2 * LAGS, 2, generator=torch.Generator().manual_seed(0))
    states[0, :2], states[1, 4, 0] = torch.nan, torch.nan
    past = Past.of(states[:, :5]).steps(slice(-1, None))
    for step in states[:, 5:].split(1, 1):
        past = past.then(step)
    torch.testing.assert_close(past.offsets[:, 0], (states[:, -LAGS - 1 : -1] - states[:, -1:]).mT)
    torch.testing.assert_close(past.pace, Past.of(states).pace[:, -1:])


def test_a_made_up_change_ends_in_the_states_of_its_new_policy():
    torch.manual_seed(0)
    policy = (1.0 + torch.arange(400) % 2)[:, None, None].repeat(1, 32, 1)
    states, told = with_changes(policy, policy, fade_steps=4)
    assert 20 < (told[:, -1] != policy[:, -1]).sum() < 100
    assert torch.equal(states[:, -1], told[:, -1])
    assert torch.equal(states[:, 0], policy[:, 0])
    assert states.diff(dim=1).abs().max() < 0.4
    assert 150 < (told[:, 0] == 0).sum() < 250
