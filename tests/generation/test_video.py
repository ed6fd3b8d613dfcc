"""The generator of video: its parts against plain oracles, and what it learns."""

import numpy as np
import pytest
import torch
from scenes import DOWN, IN, LEFT, RIGHT, filmed, switching, with_overlay
from scipy.ndimage import center_of_mass

from seqdis.core import load, train
from seqdis.seqvae.generators.video.flow import lucas_kanade, warp
from seqdis.seqvae.generators.video.predictor import Prediction
from seqdis.seqvae.generators.video.sprites import LAGS, Dynamics, Templates
from seqdis.seqvae.policies.features.tracks import fit_tracks, follow

MOVES = [LEFT, RIGHT, DOWN, IN]
QUICK = {"train.steps": 90, "train.batch_size": 4, "model.transition_width": 32}


def uniform_flow(x, y, size=32):
    return torch.tensor([x, y]).float()[None, :, None, None].expand(-1, -1, size, size)


def wave(shift):
    return torch.sin(2 * torch.pi * 4 * (torch.arange(32) - shift) / 32).expand(1, 1, 32, 32)


def texture(frames):
    return np.abs(np.diff(frames, axis=-1)).mean()


def test_a_whole_flow_rolls_a_frame_that_wraps():
    frame = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    moved = warp(frame, uniform_flow(2, -3), wraps=True)
    torch.testing.assert_close(moved, frame.roll((-3, 2), (2, 3)), atol=1e-5, rtol=0)


def test_a_frame_that_is_warped_again_and_again_keeps_its_contrast():
    """Bilinear interpolation alone would leave cos(π/8)¹⁶, or 28%."""
    frame = wave(0)
    for _ in range(16):
        frame = warp(frame, uniform_flow(0.5, 0), wraps=True)
    torch.testing.assert_close(frame, 0.885 * wave(8), atol=0.02, rtol=0)


def test_lucas_kanade_finds_a_shift():
    before, after = 8 * torch.from_numpy(filmed([[(0, 0, 0), (1, -0.5, 0)]]))[0, :, None, None]
    flow = 2 * lucas_kanade(before, after)[0, :, 2:-2, 2:-2].mean((1, 2))
    np.testing.assert_allclose(flow, [-1, 0.5], rtol=0.3)


def test_an_opaque_object_moves_and_uncovers_the_background():
    background = torch.rand(1, 1, 32, 32, generator=torch.Generator().manual_seed(0))
    cover = torch.zeros_like(background)
    cover[..., 8:12, 8:12] = 1
    zeros = torch.zeros_like(cover)
    shares = torch.cat([zeros + 1, zeros, zeros], 1)
    prediction = Prediction(uniform_flow(3, 0), cover, shares, zeros, zeros, zeros, zeros)
    made = prediction.compose(background.lerp(zeros + 0.9, cover), background, wraps=False)
    torch.testing.assert_close(made, background.lerp(zeros + 0.9, cover.roll(3, 3)))


def test_a_template_is_drawn_at_its_place_unless_it_is_invisible():
    templates = Templates(2, 3, (24, 32))
    _, opacity = templates(torch.tensor([[[9 / 24, 20.25 / 32, 1], [0.5, 0.2, 0]]]))
    weights = opacity.detach()[0, 0].numpy()
    np.testing.assert_allclose(center_of_mass(weights), (8.5, 19.75), atol=1e-3)


def test_blobs_are_tracked_if_they_travel_on_their_own():
    steps = np.arange(200)
    path = 32 + 20 * np.c_[np.sin(steps / 9), np.cos(steps / 7)]
    ball = np.c_[2 + 0 * steps, 3 * (steps % 20)]
    noise = np.random.default_rng(0).uniform(0, 64, path.shape)
    centre = np.stack([path, path + 8, 0 * path + 60, noise, ball], 1)
    area = np.tile([40.0, 30, 20, 10, 4], (200, 1))
    area[50:53, 0] = area[steps % 20 >= 12, 4] = 0
    tracks = fit_tracks(centre, area)
    assert [(one.blob, one.vanishes) for one in tracks] == [(0, False), (4, True)]
    found = follow(tracks, centre, area)
    np.testing.assert_allclose(found[:, 0], np.c_[path, np.ones(200)], atol=0.8)
    np.testing.assert_array_equal(found[:, 1, 2], steps % 20 < 12)
    np.testing.assert_array_equal(found[12:20, 1, :2], ball[[11] * 8])


def test_an_object_that_wraps_round_is_not_drawn_on_its_way_back():
    steps = np.arange(100)
    centre = np.c_[0 * steps + 9, 3 * (steps % 20)][:, None].astype(float)
    area = np.where(steps % 20 < 18, 12.0, 0)[:, None]
    found = follow(fit_tracks(centre, area), centre, area)[:80, 0]
    np.testing.assert_array_equal(found[:, 2], steps[:80] % 20 < 18)
    np.testing.assert_array_equal(found[:, 1], 3 * (steps[:80] % 20).clip(max=17))


def test_an_object_answers_an_action_that_takes_effect_late():
    """Its motion shows nothing of the action before."""
    torch.manual_seed(0)
    actions = 2.0 * torch.randint(2, (16, 12, 1)) - 1
    tracks = torch.tensor([0.5, 0.5, 1]).repeat(16, 12, 1, 1)
    tracks[:, 1:, :, 1] += 0.03 * actions[:, :-1].cumsum(1)
    dynamics = Dynamics(1, 1)
    dynamics.measure(tracks)
    optimizer = torch.optim.Adam(dynamics.parameters(), 3e-3)
    for _ in range(100):
        optimizer.zero_grad()
        dynamics.loss(tracks, actions).backward()
        optimizer.step()
    made = dynamics.eval().sample(tracks[:, 1 : LAGS + 1], actions[:, 2 : LAGS + 2], 0)
    torch.testing.assert_close(made, tracks[:, LAGS + 1], atol=0.015, rtol=0)


def test_sprites_outlast_their_crossings_and_take_the_given_actions(tmp_path):
    """Two names are for the same move, so no classifier could tell them apart."""
    random, steps = np.random.default_rng(0), np.arange(16)
    actions = random.integers(3, size=(24, 4)).repeat(4, 1)
    columns = 11 + np.array([-1, 1, 1])[actions].cumsum(1).clip(-11, 9)
    rows = abs((2 * steps + random.integers(40, size=(24, 1))) % 40 - 20)
    clips = np.full((24, 16, 24, 24, 3), 60, np.uint8)
    for at in np.ndindex(24, 16):
        clips[at][rows[at] : rows[at] + 4, 10:14] = 60, 60, 250
        clips[at][9:15, columns[at] : columns[at] + 4] = 250, 60, 60
    sequence, start = np.indices((24, 4)).reshape(2, -1) * [[1], [4]]
    names = np.array(["left", "right", "east"])[actions[sequence, start]]
    examples = {"sequence": sequence, "start": start, "end": start + 3, "name": names}
    run = train(data=clips, examples=examples, out=tmp_path, settings=QUICK, device="cpu")
    left, right, east = map(run.policy_names.index, ("left", "right", "east"))
    switches = run.model.switches[[right, east]].sum(1)
    assert switches.min() > 0.6 * switches.max()
    asked = np.tile(np.repeat([left, right], 5), (8, 10))
    made = np.asarray(run.generate(clips[:8], policy=asked, temperature=0)) > 155
    assert (made[:, -10:, ..., 2].sum((2, 3)).max(1) >= 12).all()
    red = np.array([[center_of_mass(one)[1] for one in own] for own in made[:, -11::5, ..., 0]])
    np.testing.assert_allclose(np.median(np.diff(red), 0), (-5, 5), atol=1.5)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A camera with an overlay. Policies come first, and the generator on resuming."""
    frames = with_overlay(switching(MOVES, 40)[0])
    options = {"data": frames, "policies": 4, "settings": QUICK, "device": "cpu"}
    out = tmp_path_factory.mktemp("run")
    train("pdvae", out=out, generator=False, **options)
    train("pdvae", out=out, resume=True, **options)
    return load(out, device="cpu")


def policy_of(run, move):
    return int(run.encode(with_overlay(filmed([[move] * 8]))).policy[0])


@pytest.mark.parametrize("move", MOVES)
def test_a_new_scene_is_continued_by_the_move_that_is_asked(run, move):
    clips = with_overlay(filmed([[before] * 4 + [move] * 6 for before in MOVES * 2], seed=7))
    made = run.generate(clips, policy=policy_of(run, move), length=6, temperature=0)
    error, standing = (np.square(each - clips[:, 4:]).mean() for each in (made, clips[:, 3:4]))
    assert error < standing / 4
    assert np.abs(made - clips[:, 4:])[..., -4:, :].mean() < 0.01


@pytest.mark.parametrize(("move", "least"), [(LEFT, 0.5), (IN, 0.3)])
def test_texture_is_left_long_after_the_context_has_gone(run, move, least):
    """A zoom magnifies texture, which lowers its slopes."""
    clips = with_overlay(filmed([[move] * 4] * 2, seed=7))
    made = np.asarray(run.generate(clips, policy=policy_of(run, move), length=200))
    assert least < texture(made[:, -64:, :-8]) / texture(clips[:, :, :-8]) < 1.5


def test_a_run_says_that_it_obeys_and_keeps_no_pool(run):
    assert run.evaluate().metrics["obedience"] > 0.9
    assert not any(name.startswith("pool") for name in run.model.state_dict())


def test_frames_above_the_resolution_keep_their_size_and_detail(tmp_path):
    """The checkerboard is too fine for the predictor to see."""
    board = np.indices((40, 52)).sum(0) % 2 * 0.4
    clips = np.tile(board, (12, 8, 1, 1)).astype(np.float32)
    for clip, time in np.ndindex(12, 8):
        clips[clip, time, clip : clip + 6, 4 + 2 * time : 10 + 2 * time] = 1
    settings = QUICK | {"model.resolution": 16}
    run = train(data=clips, policies=1, out=tmp_path, steps=30, settings=settings, device="cpu")
    made = np.asarray(run.generate(clips[:2], policy=0, length=4))
    assert run.model.predictor.size == (12, 16) and made.shape == (2, 4, 40, 52)
    assert np.abs(made - board)[..., 28:, :].mean() < 0.05
