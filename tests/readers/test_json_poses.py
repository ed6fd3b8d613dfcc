"""The JSON of pose estimators, in the layouts that their manuals give."""

import json

import numpy as np
import pytest
from films import ramp, write_video

from seqdis.core import InputError

N = 24
RNG = np.random.default_rng(0)
BODY = RNG.uniform(0, 60, (17, 2))
# Two people who walk past each other: people, frames, parts, and x, y and the score.
WALKS = np.linspace([[100, 100], [300, 150]], [[300, 100], [100, 150]], N, axis=1)
PEOPLE = np.full((2, N, 17, 3), 0.9)
PEOPLE[..., :2] = WALKS[:, :, None] + BODY + RNG.normal(0, 0.5, (2, N, 17, 2))
PEOPLE[0, 5, 3] = 0
EXPECTED = np.where(PEOPLE[..., 2:] > 0, PEOPLE[..., :2], np.nan).reshape(2, N, -1)


def in_any_order(frame):
    return list(enumerate(PEOPLE[:, frame]))[:: 1 if frame % 3 == 0 else -1]


def flat(pose):
    return pose.ravel().tolist()


def openpose(poses):
    empty = {"person_id": [-1], "face_keypoints_2d": [], "pose_keypoints_3d": []}
    return {"version": 1.3, "people": [empty | {"pose_keypoints_2d": flat(p)} for p in poses]}


def mmpose(frame):
    return [
        {"keypoints": pose[:, :2].tolist(), "keypoint_scores": pose[:, 2].tolist(), "bbox": [[0]]}
        for _, pose in in_any_order(frame)
    ]


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


def each(entry):
    return [entry(n, who, pose) for n in range(N) for who, pose in in_any_order(n)]


WHOLE = {
    "coco results": each(lambda n, _, p: {"image_id": n, "category_id": 1, "keypoints": flat(p)}),
    "alphapose": each(lambda n, who, p: {"image_id": f"{n}.jpg", "keypoints": flat(p), "idx": who}),
    "untracked": each(lambda n, _, p: {"image_id": f"{n}.jpg", "keypoints": flat(p), "idx": [0.0]}),
    "by picture": {f"{n}.jpg": openpose(p for _, p in in_any_order(n)) for n in range(N)},
    "mmpose": [{"frame_id": n, "instances": mmpose(n)} for n in range(N)],
    "frames in a list": [mmpose(n) for n in range(N)],
    "coco annotations": {
        "images": [{"id": 99 - n, "file_name": f"img{n:03}.png"} for n in range(N)],
        "categories": [{"keypoints": list("abcdefghijklmnopq")}],
        "annotations": each(lambda n, _, p: {"image_id": 99 - n, "keypoints": flat(p)}),
    },
    "named points": each(
        lambda n, who, pose: {
            "frame": n,
            "track_id": who,
            "keypoints": [
                {"name": name, "x": x, "y": y, "score": score}
                for name, (x, y, score) in zip("abcdefghijklmnopq", pose.tolist(), strict=True)
            ],
        }
    ),
}
BY_FRAME = {
    "walk_{:012}_keypoints.json": lambda n: openpose(p for _, p in in_any_order(n)),
    "{}.json": mmpose,
    "frame{:04}.json": lambda n: [
        {"keypoints": dict(zip(("x", "y", "visible"), pose.T.tolist(), strict=True))}
        for _, pose in in_any_order(n)
    ],
}


@pytest.mark.parametrize("layout", WHOLE)
def test_a_file_for_a_video(read, tmp_path, layout):
    poses = read(write(tmp_path / "trial1.json", WHOLE[layout]))
    np.testing.assert_allclose(poses, EXPECTED)
    assert poses.times.tolist() == [*range(N)] * 2


@pytest.mark.parametrize("name", BY_FRAME)
def test_a_file_for_each_frame(read, tmp_path, name):
    for n in range(N):
        last = write(tmp_path / name.format(n), BY_FRAME[name](n))
    np.testing.assert_allclose(read(tmp_path), EXPECTED)
    np.testing.assert_allclose(read(last), EXPECTED)


@pytest.mark.parametrize("key", ["keypoints", "poses"])
def test_one_individual_in_time_and_a_third_number_that_is_no_score(read, tmp_path, key):
    points = PEOPLE[1].copy()
    points[..., 2] = BODY[:, 0] + RNG.normal(0, 0.5, (N, 17))
    frames = points.tolist() if key == "keypoints" else [{"keypoints": flat(p)} for p in points]
    poses = read(write(tmp_path / "trial1.json", {key: frames}))
    np.testing.assert_allclose(poses, points.reshape(1, N, -1))


def test_parts_have_the_names_of_the_file_or_of_the_model(read, tmp_path):
    names = {"keypoint_id2name": dict(enumerate("abcdefghijklmnopq"))}
    named = write(tmp_path / "a.json", {"meta_info": names, "instance_info": WHOLE["mmpose"]})
    assert read(named).body_parts[:2] == ("a", "b")
    coco = read(write(tmp_path / "b.json", WHOLE["coco results"])).body_parts
    assert (coco[0], coco[5], coco[16]) == ("nose", "left_shoulder", "right_ankle")


def test_openpose_folders_keep_empty_frames_and_drop_a_false_detection(read, tmp_path):
    for clip in ("walk/ann", "run/bo"):
        write_video(tmp_path / clip / "rendered.mkv", ramp(2))
        for n in range(N):
            poses = [PEOPLE[1, n] + [500, 0, 0]] * (n == 2) + [PEOPLE[0, n]] * (n not in (0, 9))
            write(tmp_path / clip / f"v_{n:012}_keypoints.json", openpose(poses))
    poses = read(tmp_path)
    assert (poses.ids.tolist(), poses.labels.tolist()) == (["run/bo", "walk/ann"], ["run", "walk"])
    expected = np.where(np.isin(range(N), (0, 9))[:, None], np.nan, EXPECTED[0])
    np.testing.assert_allclose(poses, [expected] * 2)


def test_numbered_videos_are_not_frames_and_settings_are_not_poses(read, tmp_path):
    for number, person in enumerate(PEOPLE):
        write(tmp_path / f"trial{number}.json", [{"keypoints": pose.tolist()} for pose in person])
    settings = write(tmp_path / "settings.json", {"model": "large"})
    poses = read(tmp_path)
    assert poses.ids.tolist() == ["trial0.json", "trial1.json"]
    np.testing.assert_allclose(poses, EXPECTED)
    with pytest.raises(InputError, match="holds no poses"):
        read(settings)


def test_json_that_describes_other_files_does_not_outvote_them(read, tmp_path):
    write_video(tmp_path / "videos/a.mkv", ramp(3))
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/a.csv").write_text("u\n1\n5\n2\n")
    for folder in ("videos", "tables"):
        for name in ("a", "about"):
            write(tmp_path / folder / f"{name}.json", {"fps": 25})
    assert read(tmp_path / "videos").ids.tolist() == ["a.mkv"]
    assert read(tmp_path / "tables").ids.tolist() == ["a.csv"]


def test_a_cut_off_frame_is_named(read, tmp_path):
    for n in range(3):
        write(tmp_path / f"v_{n}_keypoints.json", openpose([PEOPLE[0, n]]))
    (tmp_path / "v_0_keypoints.json").write_text('{"people": [')
    with pytest.raises(InputError, match=r"v_0_keypoints\.json is cut off"):
        read(tmp_path)


POINTS = PEOPLE[1, ..., :2]


def test_a_flat_list_may_have_no_scores_unless_that_is_ambiguous(read, tmp_path):
    frames = [{"keypoints": flat(pose)} for pose in POINTS]
    poses = read(write(tmp_path / "a.json", {"video": {"fps": 25}, "frames": frames}))
    assert (poses.values.tolist(), poses.rate) == (EXPECTED[1].tolist(), 25)
    with pytest.raises(InputError, match="12 numbers may be x, y or x, y, z"):
        read(write(tmp_path / "b.json", [{"keypoints": flat(pose[:6])} for pose in POINTS]))


def test_heights_in_metres_are_no_scores(read, tmp_path):
    points = np.dstack([POINTS / 100, np.tile(np.linspace(0.1, 1.7, 17), (N, 1))])
    poses = read(write(tmp_path / "a.json", [{"keypoints": pose.tolist()} for pose in points]))
    np.testing.assert_allclose(poses.values, points.reshape(N, -1))


def test_an_array_of_frames_animals_coordinates_and_parts(read, tmp_path):
    clip = {"keypoints": PEOPLE[..., :2].transpose(1, 0, 3, 2).tolist()}
    poses = read(write(tmp_path / "a.json", {"annotator_0": {"mouse001": clip}}))
    np.testing.assert_allclose(np.asarray(poses), EXPECTED)
