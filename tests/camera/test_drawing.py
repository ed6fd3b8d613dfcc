import json

import numpy as np
import pytest
import torch
from scenes import DOWN, IN, LEFT, RIGHT, filmed, switching, with_overlay

from seqdis.core import Batch, DataDescription, Sequences, load, train
from seqdis.core.testing import check_model
from seqdis.seqvae.generators.camera.view import CameraView

MOVES = [LEFT, RIGHT, DOWN, IN]
QUICK = {"train.steps": 300, "train.batch_size": 4, "model.transition_width": 32}


def texture(frames):
    return np.abs(np.diff(frames, axis=-1)).mean()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Policies first, and the generator on resuming."""
    frames, _ = switching(MOVES, 40)
    options = {"data": frames, "policies": 4, "settings": QUICK, "device": "cpu"}
    out = tmp_path_factory.mktemp("run")
    train("pdvae", out=out, generator=False, **options)
    train("pdvae", out=out, resume=True, **options)
    return load(out, device="cpu")


def policy_of(run, move):
    return int(run.encode(filmed([[move] * 8])).policy[0])


@pytest.mark.parametrize("move", MOVES)
def test_a_new_scene_is_continued_by_the_move_that_is_asked(run, move):
    clips = filmed([[before] * 4 + [move] * 6 for before in MOVES * 2], seed=7)
    made = run.generate(clips, policy=policy_of(run, move), length=6, temperature=0)
    error, standing = (np.square(each - clips[:, 4:]).mean() for each in (made, clips[:, 3:4]))
    assert error < standing / 4


@pytest.mark.parametrize(("move", "least"), [(LEFT, 0.5), (IN, 0.3)])
def test_texture_is_left_long_after_the_context_has_gone(run, move, least):
    """A zoom magnifies texture, which lowers its slopes."""
    clips = filmed([[move] * 4] * 2, seed=7)
    made = np.asarray(run.generate(clips, policy=policy_of(run, move), length=300))
    assert least < texture(made[:, -64:]) / texture(clips) < 1.5


def test_an_overlay_stays_where_it_is():
    frames = with_overlay(switching(MOVES, 16)[0])
    view = CameraView(DataDescription.of(Sequences.from_array(frames))).eval()
    batch = Batch.of(torch.from_numpy(frames)[:, :, None])
    view.calibrate(batch)
    with torch.no_grad():
        made = view.draw(batch.steps(0, 4), view.states(batch)[:, 4:8])[:, :, 0].numpy()
    np.testing.assert_allclose(made[..., -4:, :], frames[:, 4:8, -4:], atol=1e-6)
    assert np.abs(made - frames[:, 4:8])[..., 8:16, 8:24].mean() < 0.02


def test_the_model_keeps_its_contract():
    frames = np.stack([switching(MOVES, 12, held=4)[0]] * 3, -1)[:, :, :24]
    assert DataDescription.of(Sequences.from_array(frames)).camera_moves
    check_model("pdvae", frames, settings={"model.policies": 4})


def test_a_run_that_began_with_the_learned_features_is_resumed_with_them(tmp_path, monkeypatch):
    options = {"data": switching(MOVES, 12)[0], "policies": 4, "out": tmp_path, "steps": 2}
    with monkeypatch.context() as earlier:
        earlier.setattr("seqdis.core.data.description.picture_moves", lambda _: False)
        train("pdvae", generator=False, **options)
    manifest = json.loads((tmp_path / "run.json").read_text())
    del manifest["data"]["camera_moves"], manifest["digest"]
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    assert not train("pdvae", resume=True, **options).description.camera_moves
