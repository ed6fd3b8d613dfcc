"""Scores, landmarks and several animals in the tables of trackers."""

import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError

N = 200
STEP = np.arange(N)
NOISE = np.random.default_rng(0).normal(size=(N, 20)).view(complex)
PATH = 200 + 150 * np.exp(0.03j * STEP)
BODY = {"nose": PATH + 20, "ear": PATH + 8j, "tail": PATH - 20}
CORNERS = {f"corner{n}": 400 * (n % 2 + n // 2 * 1j) + NOISE[:, n] for n in range(4)}


def table(points, form="{part}_{end}", score="p", **others):
    columns = {"frame": STEP}
    for part, place in points.items():
        own = {"x": place.real, "y": place.imag, score: np.where(STEP == 5, 0.1, 0.9)}
        columns |= {form.format(part=part, end=end): one for end, one in own.items() if end}
    return pl.DataFrame(columns | others).write_csv()


@pytest.mark.parametrize(
    ("form", "score"),
    [
        ("{part}.{end}", "score"),
        ("{part}_{end}", "p"),
        ("{end}_{part}", "Confidence"),
        ("{part}_{end}", "lik"),
    ],
)
def test_a_score_masks_its_point_and_is_no_channel(read_text, form, score):
    poses = read_text(table(BODY, form, score, nose_error=STEP % 3))
    assert (poses.body_parts, len(poses.channels)) == (("nose", "ear", "tail"), 6)
    assert np.isnan(poses.values).sum(1).tolist() == [0] * 5 + [6] + [0] * (N - 6)
    assert not np.isnan(read_text(table(BODY, form, score), min_likelihood=0.05).values).any()


def test_a_score_may_be_in_percent(read_text):
    scores = {f"{part}_conf": np.where(STEP == 5, 10, 90) for part in BODY}
    poses = read_text(table(BODY, score="", **scores))
    np.testing.assert_array_equal(poses.values, read_text(table(BODY)).values)


def test_a_pressure_beside_a_point_is_no_score(read_text):
    content = table(BODY, score="", nose_p=STEP % 7 * 100, tail_p=STEP % 5 * 100)
    sequences = read_text(content)
    assert (len(sequences.channels), np.isnan(sequences.values).any()) == (8, False)


def test_a_part_that_is_never_sure_is_blamed_on_the_likelihood(read_text):
    with pytest.raises(InputError, match=r"needs 'nose'.*min_likelihood"):
        read_text(table(BODY, nose_p=STEP * 0), align="nose,tail")


def test_points_that_stay_in_place_are_no_part_of_the_body(read_text):
    content = table(BODY | CORNERS)
    assert read_text(content).body_parts == ("nose", "ear", "tail")
    assert read_text(content, channels=["+corner2"]).body_parts[-1] == "corner2"


def test_a_fixed_head_is_part_of_the_body(read_text):
    paws = {"left": 30 + 9 * NOISE[:, 1], "right": -30 + 9 * NOISE[:, 2]}
    assert len(read_text(table({"head": 0.1 * NOISE[:, 0], **paws})).body_parts) == 3


@pytest.mark.parametrize("name", ["{part}_{who}", "mouse{who}_{part}", "{who}:{part}"])
def test_two_animals_in_one_row_are_two_bodies(read_text, name):
    points = {name.format(part=part, who=1): own for part, own in BODY.items()}
    points |= {name.format(part=part, who=2): own[::-1] for part, own in BODY.items()}
    content = table(points | CORNERS)
    poses = read_text(content, min_likelihood=0)
    assert (poses.body_parts, poses.lengths.tolist()) == (("nose", "ear", "tail"), [N, N])
    assert poses.arrays()[1][:, 0].tolist() == BODY["nose"].real[::-1].tolist()
    as_a_run_reads = read_text(content, min_likelihood=0, align="none", channels=poses.channels)
    assert as_a_run_reads.values.tolist() == poses.values.tolist()
    as_one = [f"{part}_{axis}" for part in points for axis in "xy"]
    assert read_text(content, align="none", channels=as_one).values.shape == (N, 12)


def test_limbs_with_the_same_parts_are_one_body(read_text):
    legs = {f"leg{n}_{part}": own + 15j * n for n in (1, 2) for part, own in BODY.items()}
    assert len(read_text(table(legs))) == 1


def test_a_row_for_each_point_reads_like_a_row_for_each_frame(read_text):
    parts = [
        pl.DataFrame({"frame": STEP, "keypoint": part, "x": own.real, "y": own.imag})
        for part, own in BODY.items()
    ]
    long = pl.concat(parts).with_columns(score=pl.when(frame=5).then(0.1).otherwise(0.9))
    content = long.sample(fraction=1, shuffle=True, seed=0).write_csv()
    content = content.replace("nose", "Nose.", 1)
    poses, wide = read_text(content), read_text(table(dict(sorted(BODY.items()))))
    assert (poses.body_parts, poses.channels) == (("ear", "nose", "tail"), wide.channels)
    np.testing.assert_array_equal(poses.values, wide.values)
    as_a_run_reads = read_text(content, align="none", channels=poses.channels)
    np.testing.assert_array_equal(as_a_run_reads.values, wide.values)
    assert read_text(content, sequence="keypoint").channels == ("x", "y")


def test_a_part_is_whole_though_one_of_its_columns_spells_it_otherwise(read_text):
    header = "scorer,a,a,a,a,a,a\nbodyparts,left ear,Left\u00a0ear,left ear,tail,tail,tail\n"
    rows = "".join(f"{n},{n},2,1,5,{n},1\n" for n in range(5))
    poses = read_text(f"{header}coords,x,y,likelihood,x,y,likelihood\n{rows}")
    assert poses.body_parts == ("left ear", "tail")


def test_another_axis_may_be_up(read_text):
    content = table(BODY, **{f"{part}_z": STEP % 9 for part in BODY})
    assert read_text(content, channels=["nose", "tail"]).channels[:3] == (
        "nose_x",
        "nose_y",
        "nose_z",
    )
    assert read_text(content, up="y").channels[:3] == ("nose_z", "nose_x", "nose_y")


def test_the_poses_of_a_folder_are_read_and_not_its_errors(read, tmp_path):
    (tmp_path / "v1.csv").write_text(table(BODY))
    (tmp_path / "settings.csv").write_text("time,model\n1,a\n1,b\n")
    for name in ("v1_error.csv", "v1_norm.csv", "v1_pca.csv"):
        pl.DataFrame({part: np.abs(NOISE[:, 0]) for part in BODY}).write_csv(tmp_path / name)
    assert read(tmp_path).ids.tolist() == ["v1.csv"]
