"""`--follow` on made-up figures, whose masks, scenes and gaits are known."""

import numpy as np
import pytest
import torch
from figures import figures
from PIL import Image
from scenes import LEFT, RIGHT, switching
from scipy.ndimage import label
from sklearn.metrics import adjusted_rand_score
from toys import interrupt_at, same_weights
from typer.testing import CliRunner

from seqdis.cli.app import build_app
from seqdis.core import InputError, Registry, train
from seqdis.core.config.resolve import resolve
from seqdis.core.testing import check_model
from seqdis.seqvae.generators.followed_subject.copy_paste import CELLS, FRAMES, _median, _with_limb
from seqdis.seqvae.generators.followed_subject.pictures import cut_out, put_back
from seqdis.seqvae.generators.followed_subject.smoothing import smoothed_in_time

WALK, RUN, HOP = range(3)
# The segmenter trains in full: cut short, it can segment a figure too badly to show its gait.
QUICK = {"train.steps": 250, "model.transition_width": 48}
NEW = figures(12, 1, length=20)
FEW = figures(6, 2, length=16, side=32).x


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data, out = figures(45, 0, length=20).x, tmp_path_factory.mktemp("run")
    return train(data=data, policies=3, ignore="direction", out=out, device="cpu", settings=QUICK)


def continued(run, gait, clips=NEW.x, length=10):
    policy = int(run.encode(NEW.x[[gait]]).policy[0])
    return np.asarray(run.generate(clips, policy=policy, length=length))


def speeds(alpha):
    """Pixels to the right in a frame, from masks (N, T, H, W)."""
    columns = alpha.sum(2) @ np.arange(alpha.shape[-1]) / alpha.sum((2, 3))
    return (columns[:, -1] - columns[:, 2]) / (columns.shape[1] - 3)


def masks(clips):
    """What the context hid of the scene is a guess, so what stands still does not count."""
    differs = np.abs(clips - 1.0 * NEW.background[:, None]).max(-1) > 40
    return differs & (np.abs(clips - np.median(clips, 1, keepdims=True)).max(-1) > 20)


def test_a_gait_is_one_policy_whichever_way_it_faces(run):
    assert set(NEW.heading) == {-1, 1}
    assert adjusted_rand_score(NEW.gait, run.encode(NEW.x).policy) == 1


def test_a_figure_that_treads_on_the_spot_is_segmented(run):
    columns = (NEW.alpha[0].sum(1) @ np.arange(64) / NEW.alpha[0].sum((1, 2))).round().astype(int)
    alpha, x = (
        np.stack([np.roll(frame, 32 - at, 1) for frame, at in zip(one[0], columns, strict=True)])
        for one in (NEW.alpha > 0.5, NEW.x)
    )
    frames = torch.tensor(np.where(alpha[..., None], x, NEW.background[1])).movedim(-1, 1) / 255
    found = run.model.view.follower.track(frames).blobs.alpha > 0.5
    assert (found & alpha).sum() / (found | alpha).sum() > 0.6


def test_any_figure_takes_the_asked_gait_and_keeps_its_heading(run):
    true = np.abs(speeds(NEW.alpha[:, :10]))
    for gait in (WALK, RUN):
        forward = speeds(masks(continued(run, gait, length=20))[:, :10]) * NEW.heading
        assert np.median(forward) == pytest.approx(true[NEW.gait == gait].mean(), rel=0.3)
        assert (forward > 0).mean() > 0.8


def test_the_scene_and_the_shirt_are_held(run):
    last = continued(run, WALK)[:, -1].astype(float)
    assert np.median(np.abs(last - NEW.background)) <= 2

    def shirt(frames):
        return (np.abs(frames - NEW.shirt[:, None, None]).max(-1) < 30).sum((1, 2))

    assert np.median(shirt(last) / shirt(NEW.x[:, 3] * 1.0)) > 0.5


def test_an_empty_scene_stays_empty_and_can_be_labelled(run):
    empty = NEW.background[:2, None].repeat(6, 1)
    assert np.abs(continued(run, RUN, empty) - 1.0 * empty[:, :1]).mean() < 1
    assert len(run.segment(empty).policy) == 12


def test_a_refined_run_still_follows(run, tmp_path):
    merged = run.refine(merge=(0, 1), steps=2, out=tmp_path / "merged")
    assert set(merged.encode(NEW.x).policy) == {0, 1}
    made = np.asarray(merged.generate(NEW.x, policy=1, length=4))
    assert np.median(np.abs(made[:, -1] - 1.0 * NEW.background)) <= 2


def test_a_second_subject_is_warned_of(run):
    def warned(clips):
        return any("second subject" in one for one in run.evaluate(clips).warnings)

    second = NEW.alpha[:3, :, ::-1, ::-1, None] > 0.5
    assert warned(np.where(second, NEW.x[:3, :, ::-1, ::-1], NEW.x[:3]))
    assert not warned(NEW.x[:3])


def test_the_flag_is_suggested_for_a_small_subject_and_warned_of_for_a_moving_camera(tmp_path):
    options = {"policies": 2, "steps": 2, "generator": False, "out": tmp_path, "overwrite": True}
    assert "--follow would" in " ".join(train(data=NEW.x, **options).evaluate(NEW.x).summary)
    panning = switching([LEFT, RIGHT], 12)[0]
    assert "--follow" not in " ".join(train(data=panning, **options).evaluate().summary)
    followed = train(data=panning, follow=True, **options)
    assert "camera moves" in " ".join(followed.evaluate().warnings)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.random.default_rng(0).random((9, 30, 2)), "for video"),
        (FEW[:, :1].repeat(8, 1), "no sub"),
    ],
)
def test_data_with_nothing_to_follow_is_refused(data, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        train(data=data, follow=True, out=tmp_path, steps=2)


def test_only_the_direction_can_be_ignored(tmp_path):
    with pytest.raises(InputError, match="takes direction, not 'size'"):
        train(data=FEW, ignore="size", out=tmp_path)


def test_kth_is_followed_unless_the_user_or_the_paper_says_otherwise():
    def follows(**settings):
        model = resolve({"data.source": "kth", **settings}, Registry.installed(), "video").model
        return getattr(model, "follows", False)

    assert follows()
    assert not follows(**{"model.follow": False}) and not follows(preset="pdvae-paper")


def test_the_model_keeps_its_contract():
    check_model("pdvae", FEW, settings={"model.policies": 2, "model.ignore": "direction"})


def test_training_resumes_exactly(tmp_path):
    settings = {"train.checkpoint_every": 2, "model.transition_width": 8}
    options = {"data": FEW, "follow": True, "steps": 4, "settings": settings, "device": "cpu"}
    whole = train(out=tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "cut", progress=interrupt_at("painter", 3), **options)
    assert same_weights(whole, train(out=tmp_path / "cut", resume=True, **options))


def test_inspect_draws_the_crops_and_replaces_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr("seqdis.cli.crops.train", lambda **options: train(steps=2, **options))
    np.save(tmp_path / "clips.npy", FEW)
    words = ["data", "inspect", str(tmp_path / "clips.npy"), "--crops", str(tmp_path / "crops.png")]
    assert CliRunner().invoke(build_app(), words).exit_code == 0
    assert Image.open(tmp_path / "crops.png").size == (20 * 48, len(FEW) * 48)
    assert CliRunner().invoke(build_app(), words).exit_code != 0


def test_a_square_is_cut_out_mirrored_and_put_back():
    frames = torch.rand(1, 2, 10, 14)
    centre, side = torch.tensor([[6.0, 5.0]]), torch.tensor([[-4.0, 4.0]])
    square, expected = cut_out(frames, centre, side, 4), torch.zeros_like(frames)
    torch.testing.assert_close(square, frames[..., 3:7, 4:8].flip(-1))
    expected[..., 3:7, 4:8] = frames[..., 3:7, 4:8]
    torch.testing.assert_close(put_back(square, centre, side, (10, 14)), expected)


@pytest.mark.parametrize("contrast", [0.05, 0.8])
def test_a_part_at_rest_is_not_lost_and_one_that_moves_is_not_smeared(contrast):
    truth = torch.zeros(12, 1, 20, 60)
    truth[..., 12:18, 2:8] = 1
    for step in range(12):
        truth[step, :, 2:8, 4 * step : 4 * step + 4] = 1
    misread = truth.clone()
    misread[5, :, 10:] = 0
    assert torch.equal(smoothed_in_time(misread, 0.1 + contrast * truth).round(), truth)


def test_a_limb_grows_from_the_subject_in_its_colour_and_swings():
    subject = torch.zeros(20, FRAMES, 2, CELLS, CELLS)
    subject[..., 22:26, 22:26] = torch.tensor([0.7, 1])[:, None, None]
    colour, alpha = _with_limb(subject, torch.tensor(32)).unbind(2)
    torch.testing.assert_close(colour, 0.7 * alpha)
    assert all(label(one > 0.3, np.ones((3, 3)))[1] == 1 for one in alpha.flatten(0, 1))
    assert alpha.sum((2, 3)).min() > 20
    assert (alpha[:, 0] - alpha[:, -1]).abs().sum((1, 2)).median() > 10


def test_the_median_of_five_is_the_median():
    values = torch.rand(500, 5)
    assert torch.equal(_median(values), values.median(1, keepdim=True).values)
