import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError, train

PARTS = {"tail": -1, "left paw": 0.4j, "nose": 1, "right paw": -0.4j}
STEPS = 400


def walk(*, wobble=0.03, hidden=0.05):
    """Return (T, 4) points of an animal 40 long that takes steps of 2, and turns left or right."""
    random = np.random.default_rng(0)
    turning = np.where(np.arange(STEPS) // 25 % 2, 0.1, -0.05)
    heading = np.exp(1j * turning.cumsum())
    shape = np.array(list(PARTS.values())) + wobble * random.normal(size=(STEPS, 8)).view(complex)
    points = (300 + 2 * heading.cumsum())[:, None] + 20 * shape * heading[:, None]
    return np.where(random.random(points.shape) < hidden, complex(np.nan, np.nan), points)


def deeplabcut(path, points):
    unsure = np.isnan(points)
    cells = np.stack([points.real, points.imag, 1 - 0.9 * unsure], -1).reshape(len(points), -1)
    header = [
        "scorer" + ",net" * 12,
        "bodyparts" + "".join(f",{part}" * 3 for part in PARTS),
        "coords" + ",x,y,likelihood" * 4,
    ]
    rows = np.c_[np.arange(len(points)), np.nan_to_num(cells)]
    np.savetxt(path, rows, "%.12g", ",", header="\n".join(header), comments="")
    return path


def test_the_axis_is_found_and_speed_and_turning_become_channels(fit, tmp_path):
    path = deeplabcut(tmp_path / "a.csv", walk(wobble=0, hidden=0))
    run = fit(path)
    assert (run.description.body.front, run.description.body.back) == ("nose", "tail")
    channels = run.read(path).columns()
    expected = {"nose_forward": 0.5, "left paw_sideways": 0.2, "speed_forward": 0.05}
    for name, value in {**expected, "speed_sideways": 0, "tail_sideways": 0}.items():
        assert channels[name] == pytest.approx(np.full(STEPS, value), abs=1e-6)
    assert channels["turning"][[0, 24, 25]] == pytest.approx([-0.05, -0.05, 0.1])


def test_align_names_the_axis(fit, tmp_path):
    path = deeplabcut(tmp_path / "a.csv", walk())
    assert fit(path, align="Left paw,right paw").description.body.front == "left paw"
    with pytest.raises(InputError, match=r"no body part 'noze'. Did you mean 'nose'"):
        fit(path, "other", align="noze,tail")


def test_moved_turned_and_nearer_poses_look_the_same(fit, tmp_path):
    here = deeplabcut(tmp_path / "a.csv", walk())
    there = deeplabcut(tmp_path / "b.csv", walk() * 2.5 * np.exp(2j) + 900 - 70j)
    run = fit(here)
    np.testing.assert_allclose(run.read(there).values, run.read(here).values, atol=1e-7)
    assert np.array_equal(run.segment(there).policy, run.segment(here).policy)
    assert fit(there, "other").description.scale == pytest.approx(run.description.scale, abs=1e-7)


def test_a_hidden_point_is_masked_and_does_not_shake_the_rest(fit, tmp_path):
    whole, points = walk(wobble=0, hidden=0), walk(wobble=0, hidden=0.1)
    run = fit(deeplabcut(tmp_path / "a.csv", points))
    seen, truth = run.read(tmp_path / "a.csv"), run.read(deeplabcut(tmp_path / "b.csv", whole))
    usable = (~np.isnan(points)).sum(1) >= 2
    assert np.array_equal(np.isnan(seen.values[usable, :8:2]), np.isnan(points[usable]))
    assert np.nanmax(np.abs(seen.values - truth.values)[:, :-1]) < 1e-6
    assert np.array_equal(run.segment(seen).filled[usable], np.isnan(points[usable]).any(1))


def test_reading_twice_is_reading_once_and_points_come_back(fit, tmp_path):
    points = walk(hidden=0)
    run = fit(deeplabcut(tmp_path / "a.csv", points))
    once = run.read(tmp_path / "a.csv").select([0], slice(50, 60))
    assert np.array_equal(run.read(once), once)
    back = run.description.body.to_points(once)
    np.testing.assert_allclose(back.values.view(complex), points[50:60], atol=1e-6)
    np.testing.assert_allclose(run.read(back).values[1:], once.values[1:], atol=1e-6)


def test_generated_poses_walk_on_from_the_context_in_the_users_pixels(fit, tmp_path, command):
    points = walk(wobble=0, hidden=0)
    run = fit(deeplabcut(tmp_path / "a.csv", points))
    command("generate", run.path, "--data", "a.csv", "--policy", "0:10", "--out", "new.csv")
    new = pl.read_csv("new.csv")
    assert new["time"].to_list() == list(range(4, 14))
    for part, true in zip(PARTS, points[4:14].T, strict=True):
        assert new[f"{part}_x"].to_numpy() + 1j * new[f"{part}_y"].to_numpy() == pytest.approx(true)


def test_reconstructed_poses_are_points_where_the_animal_was(tmp_path):
    points = walk(hidden=0)
    path = deeplabcut(tmp_path / "a.csv", points)
    decoded = train("favae", data=path, steps=2, device="cpu", out=tmp_path / "run").reconstruct(
        path
    )
    assert decoded.channels[:2] == ("tail_x", "tail_y")
    assert np.abs(decoded.values.view(complex) - points).mean() < 3


def solid(path, points, z):
    columns = {}
    for part, place, height in zip(PARTS, points.T, z.T, strict=True):
        columns |= {f"{part}_x": place.real, f"{part}_y": place.imag, f"{part}_z": height}
    pl.DataFrame(columns).write_csv(path)
    return path


REARING = np.outer(np.arange(STEPS) // 50 % 2, [0, 10, 30, 10])


def test_height_is_kept_in_body_lengths_wherever_the_scene_is(fit, tmp_path):
    points = walk(wobble=0, hidden=0)
    run = fit(solid(tmp_path / "a.csv", points, REARING + 7), align="nose,tail")
    here = run.read(tmp_path / "a.csv")
    assert here.channels[-4:] == ("right paw_height", "speed_forward", "speed_sideways", "turning")
    assert here.columns()["nose_height"][[0, 50]] == pytest.approx([0, 0.75])
    there = solid(tmp_path / "b.csv", points * 3 * np.exp(1j) - 50, 3 * REARING - 200)
    np.testing.assert_allclose(run.read(there).values, here.values, atol=1e-7)
    back = run.description.body.to_points(here.select([0], slice(50, 60)))
    np.testing.assert_allclose(back.values[:, 2::3], REARING[50:60] + 7, atol=1e-6)
    np.testing.assert_allclose(run.read(back).values[1:], here.values[51:60], atol=1e-6)
    assert run.generate(there, policy="0:3").columns()["nose_z"] == pytest.approx([-200] * 3)
