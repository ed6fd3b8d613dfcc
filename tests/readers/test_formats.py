"""Files written by the libraries that own their formats."""

import datetime as dt
import pickle
import sys
import warnings

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from scipy.io import savemat

from seqdis.core import InputError

N = 12
X = np.random.default_rng(0).normal(size=(N, 3))
# Frames, animals, parts, and x, y and the score.
POINTS = np.random.default_rng(1).uniform(0.7, 1, size=(N, 2, 2, 3)) * [100, 100, 1]
POINTS[3, 0, 1, 2] = 0.1
MASKED = np.where(POINTS[..., 2:] < 0.6, np.nan, POINTS[..., :2]).swapaxes(0, 1).reshape(2, N, 4)
PARTS, ANIMALS = ["nöse", "tail"], ["ann", "bo"]


def check_poses(poses, animals=2):
    assert poses.body_parts == tuple(PARTS)
    assert animals == 1 or poses.ids.tolist() == ANIMALS
    np.testing.assert_allclose(poses, MASKED[:animals])


def deeplabcut(animals):
    levels = {"scorer": ["net"], "individuals": ANIMALS, "bodyparts": PARTS}
    levels = {name: own for name, own in levels.items() if animals > 1 or own != ANIMALS}
    levels["coords"] = ["x", "y", "likelihood"]
    columns = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    return pd.DataFrame(POINTS[:, :animals].reshape(N, -1), columns=columns)


@pytest.mark.parametrize("form", ["table", "fixed"])
@pytest.mark.parametrize("animals", [1, 2])
def test_deeplabcut_hdf5(read, tmp_path, form, animals):
    deeplabcut(animals).to_hdf(tmp_path / "a.h5", key="df_with_missing", format=form)
    check_poses(read(tmp_path / "a.h5"), animals)


def test_poses_saved_in_two_formats_count_once(read, tmp_path):
    deeplabcut(1).to_hdf(tmp_path / "a.h5", key="df_with_missing", format="table")
    deeplabcut(1).to_csv(tmp_path / "a.csv")
    assert read(tmp_path).ids.tolist() == ["a.csv"]


def test_a_pickle_in_hdf5_is_never_run(read, tmp_path, capsys):
    class Talks:
        def __reduce__(self):
            return print, ("unpickled",)

    deeplabcut(1).to_hdf(tmp_path / "a.h5", key="df", format="table")
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["df"].attrs["non_index_axes"] = np.bytes_(pickle.dumps(Talks(), protocol=0))
    with pytest.raises(InputError, match="pickles are never opened"):
        read(tmp_path / "a.h5")
    assert "unpickled" not in capsys.readouterr().out


@pytest.mark.parametrize("form", ["table", "fixed"])
def test_any_frame_of_pandas_in_hdf5(read, tmp_path, form):
    frame = pd.DataFrame(X, pd.date_range("2024", periods=N, freq="100ms"), ["u", "v", "w"])
    frame.assign(note="hi").to_hdf(tmp_path / "a.h5", key="a", format=form)
    series = read(tmp_path / "a.h5")
    assert (series.values.tolist(), series.rate) == (X.tolist(), 10)
    assert [name for name, *_ in series.left_out] == ["note"]


@pytest.mark.parametrize("form", ["table", "fixed"])
@pytest.mark.parametrize("index", [[], ["frame"], ["subject", "frame"]])
def test_pandas_keeps_its_ids_labels_and_index_in_hdf5(read, tmp_path, form, index):
    labels = ["sit", None, "walk"] * 4
    frame = pd.DataFrame(X, columns=["u", "v", "w"])
    frame = frame.assign(subject=np.repeat(ANIMALS, 6), frame=[*range(5, 11)] * 2, label=labels)
    if form == "table":
        frame = frame.astype({"subject": "category", "label": "category"})
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        (frame.set_index(index) if index else frame).to_hdf(tmp_path / "a.h5", key="a", format=form)
    series = read(tmp_path / "a.h5")
    assert (series.ids.tolist(), series.values.tolist()) == (ANIMALS, X.tolist())
    assert series.step_labels.tolist() == ["sit", "", "walk"] * 4
    assert series.times.tolist() == [*range(5, 11)] * 2


@pytest.fixture(scope="module")
def predictions():
    sleap = pytest.importorskip("sleap_io")
    skeleton, video = sleap.Skeleton(list(PARTS)), sleap.Video("mice.mp4", open_backend=False)
    tracks = [sleap.Track(name) for name in ANIMALS]

    def instance(points, track):
        return sleap.PredictedInstance.from_numpy(
            points[:, :2], skeleton, point_scores=points[:, 2], score=1, track=track
        )

    frames = [
        sleap.LabeledFrame(video, n, list(map(instance, POINTS[n], tracks))) for n in range(N)
    ]
    return sleap, sleap.Labels(frames)


def test_the_formats_of_sleap_agree(read, tmp_path, predictions):
    sleap, labels = predictions
    sleap.save_slp(labels, str(tmp_path / "a.slp"))
    sleap.save_csv(labels, str(tmp_path / "a.csv"))
    for preset in ("matlab", "standard"):
        sleap.save_analysis_h5(labels, str(tmp_path / f"{preset}.analysis.h5"), preset=preset)
    with h5py.File(tmp_path / "matlab.analysis.h5", "a") as file:
        del file["tracks"].attrs["dims"]
    for name in ("a.slp", "a.csv", "matlab.analysis.h5", "standard.analysis.h5"):
        check_poses(read(tmp_path / name))


def test_slp_names_its_extra(read_text, monkeypatch):
    monkeypatch.setitem(sys.modules, "sleap_io", None)
    with pytest.raises(InputError, match=r"seqdis\[sleap\]"):
        read_text("", name="a.slp")


def test_nwb_poses_and_series(read, tmp_path):
    pynwb, ndx_pose = pytest.importorskip("pynwb"), pytest.importorskip("ndx_pose")
    file = pynwb.NWBFile("a", "b", dt.datetime(2024, 1, 1, tzinfo=dt.UTC))
    file.subject = pynwb.file.Subject(subject_id="s")
    behaviour = file.create_processing_module("behavior", "c")
    for animal, points in zip(ANIMALS, np.moveaxis(POINTS, 0, 2), strict=True):
        parts = [
            ndx_pose.PoseEstimationSeries(
                name=part,
                data=own[:, :2],
                confidence=own[:, 2],
                reference_frame="d",
                timestamps=np.arange(N) / 30,
            )
            for part, own in zip(PARTS, points, strict=True)
        ]
        behaviour.add(ndx_pose.PoseEstimation(name=animal, pose_estimation_series=parts))
    series = pynwb.TimeSeries(name="imu", data=X, unit="g", conversion=2.0, offset=1.0, rate=50.0)
    file.add_acquisition(series)
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
        io.write(file)
    check_poses(poses := read(tmp_path / "a.nwb"))
    imu = read(tmp_path / "a.nwb", table="imu")
    assert (poses.rate, imu.rate, imu.values.tolist()) == (30, 50, (2 * X + 1).tolist())
    with pytest.raises(InputError, match=r"no series 'emu', but 'acquisition/imu'"):
        read(tmp_path / "a.nwb", table="emu")


def write_nwb(path, *containers):
    pynwb = pytest.importorskip("pynwb")
    file = pynwb.NWBFile("a", "b", dt.datetime(2024, 1, 1, tzinfo=dt.UTC))
    file.create_processing_module("behavior", "c").add(list(containers))
    with pynwb.NWBHDF5IO(path, "w") as io:
        io.write(file)
    return path


def pose_series(name, data, **timing):
    kind = pytest.importorskip("ndx_pose").PoseEstimationSeries
    return kind(name=name, data=data, confidence=np.ones(len(data)), reference_frame="d", **timing)


def test_nwb_parts_are_joined_on_times_that_differ_by_rounding(read, tmp_path):
    points, kept = POINTS[:, 0, :, :2].copy(), np.arange(N) != 4
    stamps = ((7 + np.arange(N)) / 25).astype(np.float32).astype(float)
    parts = [
        pose_series("nose", points[:, 0], starting_time=0.28, rate=25.0),
        pose_series("tail", points[kept, 1], timestamps=stamps[kept]),
    ]
    animal = pytest.importorskip("ndx_pose").PoseEstimation(pose_estimation_series=parts)
    poses = read(write_nwb(tmp_path / "a.nwb", animal))
    points[4, 1] = np.nan
    np.testing.assert_allclose(poses.values, points.reshape(N, 4))
    assert poses.rate == 25


def test_nwb_poses_in_3d_come_before_the_views_of_their_cameras(read, tmp_path):
    ndx_pose = pytest.importorskip("ndx_pose")

    def parts(axes):
        return [
            pose_series(part, POINTS[:, 1, n, :axes], rate=30.0) for n, part in enumerate(PARTS)
        ]

    views = [
        ndx_pose.PoseEstimation(name=f"camera{n}", pose_estimation_series=parts(2))
        for n in range(4)
    ]
    solid = ndx_pose.MultiCameraPoseEstimation(
        pose_estimation_series=parts(3), pose_estimations=views
    )
    poses = read(write_nwb(tmp_path / "a.nwb", solid))
    np.testing.assert_allclose(poses.values, POINTS[:, 1].reshape(N, 6))


@pytest.mark.parametrize("shape", [(4, 9, 1), (1, 12, 3)])
def test_matlab_keeps_the_axes_of_length_one_in_x(read, tmp_path, shape):
    savemat(tmp_path / "a.mat", {"x": X.reshape(shape)})
    np.testing.assert_array_equal(read(tmp_path / "a.mat"), X.reshape(shape))


def test_hdf5_groups_of_coordinates_are_parts_unless_they_are_numbered_trials(read, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as parts, h5py.File(tmp_path / "b.h5", "w") as trials:
        for number, part in enumerate(PARTS):
            for key, values in zip(("x", "y", "likelihood"), POINTS[:, 0, number].T, strict=True):
                parts[f"Facemap/{part}/{key}"] = values
                if key != "likelihood":
                    trials[f"trial{number}/{key}"] = values
    check_poses(read(tmp_path / "a.h5"), animals=1)
    assert read(tmp_path / "b.h5").ids.tolist() == ["trial0", "trial1"]


def test_of_a_lerobot_dataset_the_episodes_are_read(read, tmp_path):
    steps = pl.DataFrame({"action": X.tolist(), "frame_index": range(N)})
    files = {
        "data/chunk-000/file-000.parquet": steps.with_columns(episode_index=0),
        "data/chunk-001/file-000.parquet": steps.with_columns(episode_index=1),
        "meta/tasks.parquet": pl.DataFrame({"task_index": [0], "task": ["stack"]}),
    }
    for name in (*files, "meta/info.json", *(f"videos/{n}.mp4" for n in range(4))):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        files[name].write_parquet(tmp_path / name) if name in files else (tmp_path / name).touch()
    series = read(tmp_path)
    np.testing.assert_array_equal(series, [X, X])
    assert series.labels is None


@pytest.mark.parametrize(
    "variables",
    [
        {"acc": X, "fs": 50, "about": "text"},
        {"acc": X.T, "time_s": np.arange(N) / 50},
        {"trial": {"acc": X[:, :2], "gyro": X[:, 2], "SampleRate": 50}},
        {"trials": np.array([X[:5], X[5:]], dtype=object), "Fs": 50},
        {"x": X.reshape(2, -1, 3), "labels": [1, 2], "fs": 50},
    ],
)
def test_matlab(read, tmp_path, variables):
    savemat(tmp_path / "a.mat", variables)
    series = read(tmp_path / "a.mat")
    assert (series.values.tolist(), series.rate) == (X.tolist(), 50)


def test_plain_hdf5_has_a_sequence_in_each_group(read, tmp_path):
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["data/demo_0/actions"], file["data/demo_1/actions"] = X[:5], X[5:]
        file.attrs["fps"] = 20
    series = read(tmp_path / "a.hdf5")
    assert (series.values.tolist(), series.lengths.tolist(), series.rate) == (
        X.tolist(),
        [5, 7],
        20,
    )


def test_excel_keeps_digits_ids_and_dates_and_has_a_sequence_in_each_sheet(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Recorded by Ann")
        day, clock = (book.add_format({"num_format": form}) for form in ("d.m.yyyy", "hh:mm:ss"))
        for name, values in (("first", X[:5] * 1e-12), ("second", X[5:] * 1e-12)):
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, "A title")
            sheet.write_row(2, 0, ["Date", "Time", "u", "v", "w", "label"])
            for n, row in enumerate(values):
                sheet.write_datetime(n + 3, 0, dt.date(2024, 2, 1), day)
                sheet.write_datetime(n + 3, 1, dt.time(10, 0, 2 * n), clock)
                sheet.write_row(n + 3, 2, [*row, "007"])
    series = read(tmp_path / "a.xlsx")
    np.testing.assert_allclose(series.values, X * 1e-12, rtol=1e-15)
    assert (series.ids.tolist(), series.labels[0], series.rate) == (["first", "second"], "007", 0.5)
    assert read(tmp_path / "a.xlsx", table="second").lengths.tolist() == [7]


@pytest.mark.parametrize(
    ("form", "first", "hours"), [("hh:mm:ss", 0, 5), ("[h]:mm:ss", 30, 1), ("[h]:mm", 0, 240)]
)
def test_excel_times_run_on_past_24_hours(read, tmp_path, form, first, hours):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "u"])
        for n in range(N):
            sheet.write(n + 1, 0, (first + n * hours) / 24, book.add_format({"num_format": form}))
            sheet.write(n + 1, 1, X[n, 0])
    series = read(tmp_path / "a.xlsx")
    assert series.times.tolist() == [f"{first + n * hours:02}:00:00" for n in range(N)]
    assert series.rate == pytest.approx(1 / (3600 * hours), rel=1e-5)


@pytest.mark.parametrize("suffix", ["h5", "nwb", "mat", "xlsx", "slp"])
@pytest.mark.parametrize("content", ["", "a,b\n1,2\n" * 40])
def test_a_file_of_another_format_is_refused(read_text, suffix, content):
    with pytest.raises(InputError, match=rf"a\.{suffix}"):
        read_text(content, name=f"a.{suffix}")


@pytest.mark.parametrize("form", ["table", "fixed"])
def test_a_series_of_pandas_with_unnamed_index_levels(read, tmp_path, form):
    index = pd.MultiIndex.from_product([ANIMALS, range(N // 2)])
    pd.Series(X[:, 0], index, name="u").to_hdf(tmp_path / "a.h5", key="a", format=form)
    series = read(tmp_path / "a.h5")
    assert (series.ids.tolist(), series.channels) == (ANIMALS, ("u",))
    assert series.values.tolist() == X[:, :1].tolist()
