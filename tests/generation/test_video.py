"""The generator of video: its parts against plain oracles, and what it learns."""

import numpy as np
import pytest
import torch
from scenes import DOWN, IN, LEFT, RIGHT, filmed, switching, with_overlay

from seqdis.core import load, train
from seqdis.seqvae.generators.video.flow import lucas_kanade, warp
from seqdis.seqvae.generators.video.histogram import histogram_errors
from seqdis.seqvae.generators.video.predictor import Prediction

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
    prediction = Prediction(uniform_flow(3, 0), cover, shares, zeros, zeros)
    made = prediction.compose(background.lerp(zeros + 0.9, cover), background, wraps=False)
    torch.testing.assert_close(made, background.lerp(zeros + 0.9, cover.roll(3, 3)))


def test_the_histogram_ignores_where_an_object_is_but_misses_a_small_one():
    torch.manual_seed(0)
    real = torch.zeros(1, 3, 32, 32)
    real[:, 0, 4:14, 4:14] = real[:, 1, 20:25, 20:25] = 1
    lacking, background = real * torch.tensor([1, 0, 0])[:, None, None], real * 0
    assert histogram_errors(real.roll(3, 3), real, background).abs().max() < 1e-3
    assert histogram_errors(lacking, real, background).min() < -0.5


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


def test_texture_is_left_long_after_the_context_has_gone(run):
    clips = with_overlay(filmed([[LEFT] * 4] * 2, seed=7))
    made = np.asarray(run.generate(clips, policy=policy_of(run, LEFT), length=200))
    assert 0.5 < texture(made[:, -64:, :-8]) / texture(clips[:, :, :-8]) < 1.5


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
