"""A simulation, its Gymnasium environment and its window."""

import av
import numpy as np
import pytest
import torch
from released.stored_runs import FOLDER

from seqdis.core import InputError, load, train

SCHEDULE = [0, 0, 0, 1, 1, 1, 1, 0, 1, 1]
STORED = [
    "discovered-camera",
    "discovered-followed",
    "discovered-poses",
    "discovered-styled",
    "discovered-video",
    "mocogan-video",
    "pdvae-paper-video",
    "pdvae-series",
]


def assert_equals_generate(run, schedule=SCHEDULE, **options):
    context = run.read().select([0], slice(3))
    whole = run.generate(context, policy=schedule, length=10, context=3, seed=5, **options).values
    simulation, steps = run.simulate(context, seed=5, **options), []
    for policy in schedule or [None] * 10:
        steps.append(simulation.step(policy))
        torch.randn(3)
    assert steps[0].dtype == whole.dtype
    np.testing.assert_allclose(steps, whole, rtol=1e-3, atol=1 if whole.dtype == np.uint8 else 1e-3)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_run_steps_as_it_generates(name):
    assert_equals_generate(load(FOLDER / name))


def test_a_run_with_a_style_or_without_policies_steps_as_it_generates():
    assert_equals_generate(load(FOLDER / "discovered-styled"), style="0=+1.5")
    assert_equals_generate(plain := load(FOLDER / "tdvae-video"), schedule=None)
    with pytest.raises(InputError, match="no policies"):
        plain.simulate(plain.read().select([0])).step(0)


@pytest.mark.parametrize("shape", [(12, 24, 2), (12, 12, 16, 16, 3)], ids=["series", "video"])
def test_a_new_run_steps_as_it_generates(shape, tmp_path):
    x = np.random.default_rng(0).random(shape, np.float32)
    assert_equals_generate(train(data=x, policies=2, steps=2, out=tmp_path / "run", device="cpu"))


@pytest.mark.parametrize("name", ["discovered-series", "discovered-video"])
def test_the_context_is_one_sequence_with_or_without_its_axis(name):
    run = load(FOLDER / name)
    steps = run.read().values[:4]
    np.testing.assert_array_equal(run.simulate(steps).step(1), run.simulate(steps[None]).step(1))
    with pytest.raises(InputError, match="one sequence, not 2"):
        run.simulate(np.stack([steps, steps]))
    with pytest.raises(InputError, match="no policy 99"):
        run.simulate(steps).step(99)


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("name", ["discovered-video", "discovered-poses"])
def test_the_environment_passes_gymnasiums_checks(name):
    gymnasium = pytest.importorskip("gymnasium")
    from gymnasium.utils.env_checker import check_env

    env = gymnasium.make(
        "seqdis.core.environment:seqdis/Run-v0",
        run=FOLDER / name,
        reward=lambda observation, action: observation.mean() + action,
        max_episode_steps=2,
    )
    check_env(env.unwrapped)
    env.reset(seed=0)
    observation, reward, *ends, _ = env.step(1)
    assert reward == pytest.approx(observation.mean() + 1) and ends == [False, False]
    assert env.step(0)[3]


@pytest.fixture
def keyboard(monkeypatch):
    """Press one key, or none, before each frame."""
    pygame = pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")

    def press(*names):
        keys = [name and getattr(pygame, f"K_{name}") for name in names]
        events = ([pygame.event.Event(pygame.KEYDOWN, key=key)] if key else [] for key in keys)
        monkeypatch.setattr(pygame.event, "get", lambda: next(events, []))

    return press


def test_the_keys_choose_the_policies_of_the_recording(command, keyboard, tmp_path):
    run = load(FOLDER / "discovered-video")
    keyboard("1", None, "9", "SPACE", "0", "SPACE", "RIGHT", "ESCAPE")
    said = command("play", run.path, "--out", "game.npz", "--rate", 1000, "--json").json
    assert said["policy"] == [1, 1, 1, 0, 1]
    expected = run.generate(run.read().select([0]), policy=said["policy"]).values
    np.testing.assert_allclose(np.load(tmp_path / "game.npz")["x"][0], expected, atol=1)


@pytest.mark.parametrize("name", ["discovered-series", "discovered-poses", "tdvae-video"])
def test_the_window_is_recorded_as_a_film(name, command, keyboard, tmp_path):
    keyboard(None, "r")
    outcome = command("play", FOLDER / name, "--out", "game.mp4", "--length", 4, "--rate", 100)
    assert outcome.status == 0, outcome.err
    with av.open(tmp_path / "game.mp4") as film:
        assert film.streams.video[0].average_rate == 100
        frames = [frame.to_ndarray(format="gray") for frame in film.decode(video=0)]
    assert len(frames) == 4 and np.ptp(frames[-1]) > 0


def test_a_format_that_cannot_hold_the_game_is_refused_before_it(command, keyboard):
    keyboard()
    outcome = command("play", FOLDER / "discovered-video", "--out", "game.csv")
    assert outcome.status == 2 and "game.csv" in outcome.err and "Esc" not in outcome.err
