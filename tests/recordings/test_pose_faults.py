"""What trackers get wrong, and bodies with tails and wings, on animals that the tests draw."""

import numpy as np
import polars as pl
import pytest
from attrs import evolve
from scipy.ndimage import gaussian_filter1d

STEPS, LENGTH = 1500, 40
LOST = complex(np.nan, np.nan)
MOUSE = {"nose": 0.5, "left_ear": 0.3 - 0.12j, "right_ear": 0.3 + 0.12j, "tail_base": -0.5}


def smooth(random, steps=STEPS, width=8):
    values = gaussian_filter1d(random.normal(size=steps), width)
    return values / values.std()


def animal(shape=MOUSE, seed=0, speed=0.04, steps=STEPS):
    """Return each part's pixels, as complex numbers. `shape` is in body lengths."""
    random = np.random.default_rng(seed)
    heading = np.exp(1j * speed * smooth(random, steps).cumsum())
    centre = 5000 + 5000j + LENGTH * (speed * abs(smooth(random, steps)) * heading).cumsum()
    stretch = 1 + 0.05 * smooth(random, steps, 4)
    jitter = 0.2 * random.normal(size=(len(shape), steps, 2)) @ [1, 1j]
    return {
        part: centre + LENGTH * place * stretch * heading + own
        for (part, place), own in zip(shape.items(), jitter, strict=True)
    }


def deeplabcut(path, **animals):
    """Write one animal, or several individuals."""
    keys = [(name, part) for name, parts in animals.items() for part in parts]
    rows = {"scorer": ["net"] * len(keys), "individuals": [name for name, _ in keys]}
    rows["bodyparts"] = [part for _, part in keys]
    header = [
        ",".join([row, *np.repeat(cells, 3)])
        for row, cells in rows.items()
        if row != "individuals" or len(animals) > 1
    ]
    points = np.stack([animals[name][part] for name, part in keys], 1)
    cells = np.stack([points.real, points.imag, np.isfinite(points)], -1).reshape(len(points), -1)
    header.append("coords" + ",x,y,likelihood" * len(keys))
    table = np.c_[np.arange(len(points)), np.nan_to_num(cells)]
    np.savetxt(path, table, "%.10g", ",", header="\n".join(header), comments="")
    return path


def missing(poses):
    lost = np.isnan(poses.values[:, ::2]).T
    return {
        part: np.flatnonzero(own).tolist() for part, own in zip(poses.body_parts, lost, strict=True)
    }


@pytest.fixture
def one(tmp_path):
    return lambda parts, name="a.csv": deeplabcut(tmp_path / name, mouse=parts)


@pytest.mark.parametrize(
    ("parts", "frames", "lengths"),
    [
        (["nose"], [70], 8),
        (["nose"], [70, 72, 73, 75], 2),
        (["tail_base"], [0, 1, STEPS - 1], 4),
        (["tail_base"], range(300, 700), 5),
        (["nose", "left_ear"], range(70, 100), 8),
        (["nose", "left_ear", "right_ear"], range(70, 80), 8),
        (list(MOUSE), range(70, 90), 3),
    ],
)
def test_exactly_the_points_that_jump_are_missing(read, one, parts, frames, lengths):
    mouse, frames = animal(), list(frames)
    for part in parts:
        mouse[part][frames] += lengths * LENGTH * 1j
    poses = read(one(mouse))
    assert missing(poses) == {part: frames * (part in parts) for part in MOUSE}
    assert f"count as missing: {len(parts) * len(frames)} " in " ".join(poses.notices)


@pytest.mark.parametrize("speed", [0.001, 0.04, 0.5, 1])
def test_a_slow_or_a_fast_animal_loses_no_point(read, one, speed):
    assert not np.isnan(read(one(animal(speed=speed))).values).any()


def test_a_body_that_is_picked_up_elsewhere_has_not_run_there(fit, one):
    mouse = {part: own + 400 * (np.arange(STEPS) >= 700) for part, own in animal().items()}
    assert np.nanmax(abs(fit(one(mouse)).read(one(mouse)).values[:, -3:])) < 0.2


@pytest.mark.parametrize("code", [0, -1 - 1j])
def test_a_placeholder_is_missing_also_beside_the_corner_and_in_most_frames(read, one, code):
    mouse = {part: own - (4960 + 4960j) for part, own in animal(speed=0.0001).items()}
    mouse["nose"][100:1300] = mouse["left_ear"][[0, 9]] = code
    lost = missing(read(one(mouse)))
    assert (lost["nose"], lost["left_ear"]) == (list(range(100, 1300)), [0, 9])


def test_the_origin_of_centred_poses_is_a_point(read, one):
    mouse = animal()
    poses = read(one({part: own - mouse["tail_base"] for part, own in mouse.items()}))
    assert (poses.body_parts, np.isnan(poses.values).any()) == (tuple(MOUSE), False)


def test_new_data_is_masked_as_the_run_was_trained(fit, read, one):
    clean, faulty, blank = animal(), animal(), animal()
    faulty["nose"][[50, 60]], blank["nose"][[50, 60]] = [0, 9000], LOST
    run = fit(one(clean))
    expected = run.read(one(blank)).values
    np.testing.assert_array_equal(run.read(one(faulty)).values, expected)
    earlier = evolve(run.description, body=evolve(run.description.body, masks_outliers=False))
    assert not np.isnan(earlier.fit(read(one(faulty), align="none")).values).any()


def tail(points, swing=0.3):
    angle = swing * smooth(np.random.default_rng(1))
    return {
        name: -0.5 - (n + 1) / len(points) * np.exp(1j * angle) for n, name in enumerate(points)
    }


def wings(left, right):
    angle = np.where(np.arange(STEPS) % 500 < 30, 1.2, 0.12)
    return {left: 0.1 - 0.9 * np.exp(1j * angle), right: 0.1 - 0.9 * np.exp(-1j * angle[::-1])}


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        (MOUSE | tail(["tail1", "tail2", "tail_end"], 0.02), ("nose", "tail_base")),
        ({"Snout": 0.5, "centre": 0, "tail": -0.5} | tail(["tailtip"]), ("Snout", "tail")),
        (
            {"head": 0.45, "thorax": 0.1, "abdomen": -0.55} | wings("wingL", "wingR"),
            ("head", "abdomen"),
        ),
        (dict(zip("dbca", MOUSE.values(), strict=True)) | tail("efg"), ("d", "a")),
        ({"c": -0.55, "b": 0.1, "a": 0.45} | wings("d", "e"), ("a", "c")),
    ],
    ids=["stiff tail", "tail tip", "wings", "unnamed tail", "unnamed wings"],
)
def test_the_axis_is_the_rigid_part_of_the_body(fit, one, shape, axis):
    body = fit(one(animal(shape))).description.body
    assert (body.front, body.back) == axis


def swinging(mouse, parts, angle):
    pivot = mouse["tail_base"]
    return mouse | {part: pivot + (mouse[part] - pivot) * np.exp(1j * angle) for part in parts}


def test_an_animal_that_sits_still_keeps_its_parts(read, one):
    tips = {f"tail{n}": -0.5 - n / 4 for n in range(1, 6)}
    still, steps = animal(MOUSE | tips, speed=0, steps=100), np.arange(100)
    thrown = {part: still[part] + 500 * (steps % 10 < 3) for part in tips}
    far_tips = swinging(still, list(tips)[-2:], 1.5 * np.sin(steps / 9))
    for mouse in (swinging(still, tips, 1.5 * np.sin(steps / 9)), still | thrown, far_tips):
        assert read(one(mouse)).body_parts == tuple(still)


def test_corners_are_left_behind_by_a_mouse_with_a_tail(read, one):
    mouse = animal(MOUSE | tail(["tail_tip"]))
    corners = {f"c{n}": np.full(STEPS, 5000 + 5000j + 200 * 1j**n) for n in range(4)}
    assert read(one(mouse | corners)).body_parts == tuple(mouse)


def test_steps_without_an_end_of_the_axis_are_unsure(fit, one):
    run, mouse = fit(one(animal())), animal(seed=1)
    mouse["tail_base"][[*range(200, 220), *range(600, 1000)]] = mouse["left_ear"][:] = LOST
    assert np.flatnonzero(run.segment(one(mouse)).unsure).tolist() == list(range(700, 901))
    mouse["tail_base"][:] = LOST
    assert run.segment(one(mouse)).unsure.all()
    assert "'tail_base', which give the axis" in " ".join(run.read(one(mouse)).notices)


def test_an_assumed_rate_is_named_and_speeds_that_contradict_it_are_unsure(fit, one):
    run, other = fit(one(animal(steps=6000)), fps=30), animal(seed=1, steps=6000)
    same = run.read(one(other, "same.csv"))
    assert "the run's 30 steps a second are assumed" in same.notices[-1]
    assert not run.segment(same).unsure.any()
    halved = one({part: own[::2] for part, own in other.items()}, "half.csv")
    assert run.segment(halved).unsure.all()
    assert "about 15 frames a second" in run.read(halved).notices[-1]
    assert not run.segment(run.read(halved, settings={"data.fps": 15})).unsure.any()


@pytest.mark.parametrize("nowhere", [LOST, 0j])
def test_an_animal_that_is_never_seen_is_left_out(fit, tmp_path, nowhere):
    absent = dict.fromkeys(MOUSE, np.full(STEPS, nowhere))
    run = fit(path := deeplabcut(tmp_path / "a.csv", gone=absent, here=animal()))
    assert "Left out because they are never seen: 'gone'." in run.notices
    assert not any("Missing" in notice for notice in run.notices)
    found = run.segment(path)
    assert (found.ids.tolist(), found.unsure.any()) == (["here"], False)


def test_an_animal_with_other_parts_is_left_out(fit, tmp_path):
    cricket = animal({"nose": 0.1, "cerci": -0.1, "femur": 0.1j}, seed=2)
    path = deeplabcut(tmp_path / "a.csv", cricket=cricket, m1=animal(), m2=animal(seed=1))
    run = fit(path)
    assert "Left out because they have other body parts: 'cricket'." in run.notices
    assert run.description.body.parts == tuple(MOUSE)
    assert run.segment(path).ids.tolist() == ["m1", "m2"]


@pytest.mark.parametrize(("ears", "mirror", "left"), [("LR", 1, -1), ("LR", -1, 1), ("ab", 1, -1)])
def test_left_is_where_the_left_parts_are(fit, one, ears, mirror, left):
    shape = {
        "nose": 0.5,
        f"ear{ears[0]}": -0.2j * mirror,
        f"ear{ears[1]}": 0.2j * mirror,
        "tail": -0.5,
    }
    assert fit(one(animal(shape))).description.body.left == left


@pytest.mark.parametrize(("up", "axes"), [("z", "xyz"), ("y", "zxy"), ("x", "yzx")])
def test_in_3d_an_anticlockwise_circle_is_a_turn_to_the_left(fit, up, axes):
    turn, columns = np.exp(0.05j * np.arange(300)), {}
    for part, (ahead, height) in {"nose": (1, 2), "tail": (-1, 1)}.items():
        place = turn * (10 + 1j * ahead)
        values = place.real, place.imag, np.full(300, height)
        columns |= {f"{part}_{axis}": own for axis, own in zip(axes, values, strict=True)}
    run = fit(table := pl.DataFrame(columns), align="nose,tail", up=up)
    assert run.description.body.left * run.read(table).columns()["turning"] == pytest.approx(0.05)


def test_a_file_with_other_parts_is_left_out_of_its_folder(fit, tmp_path):
    (folder := tmp_path / "tracks").mkdir()
    for name, shape in {"a": MOUSE, "b": MOUSE, "c": {"nose": 0.5, "abdomen": -0.5}}.items():
        deeplabcut(folder / f"{name}.csv", one=animal(shape, seed=ord(name), steps=300))
    run = fit(folder)
    assert "Left out because they have other body parts: 'c.csv'." in run.notices
    assert run.segment(folder).ids.tolist() == ["a.csv", "b.csv"]


def test_a_jump_is_not_blended_into_its_neighbours_by_resampling(fit, one):
    run, faulty = fit(one(animal()), fps=30), animal()
    faulty["nose"][5::50], faulty["tail_base"][22::50] = 0, 9000
    clean, found = (run.read(one(own), settings={"data.fps": 40}) for own in (animal(), faulty))
    assert np.nanmax(abs(found.values - clean.values)) < 0.1
