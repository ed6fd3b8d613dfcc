"""Biosignals, sound, motion capture and GPS tracks, written by their own libraries."""

import sys

import numpy as np
import pytest
import soundfile

from seqdis.core import InputError

RNG = np.random.default_rng(0)
X = RNG.uniform(-0.9, 0.9, (400, 3))


def write_edf(path, signals, annotations=None):
    edfio = pytest.importorskip("edfio")
    bdf = path.suffix.lower() == ".bdf"
    file, signal = (edfio.Bdf, edfio.BdfSignal) if bdf else (edfio.Edf, edfio.EdfSignal)
    own = [signal(x, rate, label=name, physical_range=(-1, 1)) for name, rate, x in signals]
    notes = annotations and [edfio.EdfAnnotation(*one) for one in annotations]
    file(own, annotations=notes).write(path)
    return path


@pytest.mark.parametrize(("name", "error"), [("a.EDF", 1e-4), ("a.bdf", 1e-6)])
def test_edf_signals_come_at_the_fastest_rate_asked_for(read, tmp_path, name, error):
    slow = np.sin(np.arange(40) / 3)
    signals = [("EEG", 100, X[:, 0]), ("EEG", 100, X[:, 1]), ("Resp", 10, slow)]
    path = write_edf(tmp_path / name, [*signals, ("Status", 100, X[:, 2])])
    series = read(path)
    assert (series.channels, series.rate) == (("EEG", "EEG_2", "Resp"), 100)
    np.testing.assert_allclose(series.values[:, :2], X[:, :2], atol=error)
    np.testing.assert_allclose(series.values[::10, 2], slow, atol=error)
    np.testing.assert_allclose(series.values[5:-5:10, 2], (slow[1:] + slow[:-1]) / 2, atol=error)
    alone = read(path, channels=["Resp"])
    assert (alone.values.shape, alone.rate) == ((40, 1), 10)


@pytest.mark.parametrize("name", ["a.edf", "a.bdf"])
def test_edf_annotations_label_the_steps(read, tmp_path, name):
    notes = [(0, 3, "wake"), (1.1, 0.2, "blink"), (2, None, "lights off")]
    series = read(write_edf(tmp_path / name, [("EEG", 100, X[:, 0])], notes))
    expected = ["wake"] * 110 + ["blink"] * 20 + ["wake"] * 170 + [""] * 100
    assert series.step_labels.tolist() == expected


def test_a_hypnogram_is_no_recording_but_can_label_one(read, tmp_path):
    night = write_edf(tmp_path / "psg.edf", [("EEG", 100, X[:, 0])], [(0, 4, "recording")])
    stages = write_edf(tmp_path / "hypnogram.edf", [], [(0, 1, "W"), (1, 3, "N1")])
    assert read(tmp_path).ids.tolist() == ["psg.edf"]
    assert read(night, labels=str(stages)).step_labels.tolist() == ["W"] * 100 + ["N1"] * 300
    with pytest.raises(InputError, match="annotations only"):
        read(stages)


def test_a_discontinuous_edf_has_a_gap(read, tmp_path):
    path = write_edf(tmp_path / "a.edf", [("EEG", 100, X[:, 0])], [(8, 1, "late")])
    stored = path.read_bytes().replace(b"EDF+C", b"EDF+D")
    path.write_bytes(
        stored.replace(b"+2\x14\x14", b"+7\x14\x14").replace(b"+3\x14\x14", b"+8\x14\x14")
    )
    series = read(path)
    assert (series.unbroken().lengths.tolist(), series.times[200]) == ([200, 200], 7)
    assert series.step_labels.tolist() == [""] * 300 + ["late"] * 100


def test_a_signal_that_one_recording_of_a_folder_lacks_is_missing(read, tmp_path):
    both = [("EEG", 100, X[:, 0]), ("EMG", 100, X[:, 1])]
    for name, signals in {"a": both, "b": both[::-1], "c": both[:1]}.items():
        write_edf(tmp_path / f"{name}.edf", signals)
    expected = np.stack([X[:, :2], X[:, :2], X[:, :2] * [1, np.nan]])
    np.testing.assert_allclose(read(tmp_path), expected, atol=1e-4)


def write_wfdb(folder, name, values, form="16"):
    wfdb = pytest.importorskip("wfdb")
    options = {"fmt": [form] * 2, "write_dir": str(folder)}
    wfdb.wrsamp(name, 250, ["mV"] * 2, ["II", "V1"], p_signal=values, **options)


@pytest.mark.parametrize("form", ["16", "212"])
def test_wfdb_by_either_file_or_its_folder(read, tmp_path, form):
    values = np.where(np.arange(400)[:, None] == [7, 9], np.nan, X[:, :2])
    write_wfdb(tmp_path, "rec", values, form)
    for path in (tmp_path / "rec.hea", tmp_path / "rec.dat", tmp_path):
        series = read(path)
        assert (series.channels, series.rate) == (("II", "V1"), 250)
        np.testing.assert_allclose(series.values, values, atol=1e-3)
    (tmp_path / "rec.dat").unlink()
    with pytest.raises(InputError, match=r"rec\.dat"):
        read(tmp_path / "rec.hea")


def test_wfdb_with_several_samples_in_a_frame_and_several_segments(read, tmp_path):
    pytest.importorskip("wfdb")
    digital = RNG.integers(-99, 99, (2, 50, 3)).astype("<i2")
    for name, own in zip("ab", digital, strict=True):
        own.tofile(tmp_path / f"{name}.dat")
        (tmp_path / f"{name}.hea").write_text(
            f"{name} 2 10 50\n{name}.dat 16x2 1/mV 16 0 0 0 0 fast\n"
            f"{name}.dat 16 1/mV 16 0 0 0 0 slow\n"
        )
    (tmp_path / "whole.hea").write_text("whole/2 2 10 100\na 50\nb 50\n")
    series = read(tmp_path)
    assert (series.ids.tolist(), series.rate) == (["whole.hea"], 20)
    assert series.values[:, 0].tolist() == digital[..., :2].ravel().tolist()
    assert series.values[::2, 1].tolist() == digital[..., 2].ravel().tolist()


@pytest.mark.parametrize(
    "kind", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW"]
)
def test_slow_sound_keeps_its_samples_whatever_their_type(read, tmp_path, kind):
    soundfile.write(tmp_path / "a.wav", X, 4000, kind)
    series = read(tmp_path / "a.wav")
    np.testing.assert_allclose(series.values, X, atol=0.02)
    assert series.rate == 4000


def test_fast_sound_has_the_same_spectrogram_at_any_sampling_rate(read, tmp_path, monkeypatch):
    monkeypatch.setattr("seqdis.data.readers.formats.sound._SAMPLES_PER_CHUNK", 1)
    for name, rate in (("a.wav", 16_000), ("b.flac", 22_050), ("c.wav", 44_100)):
        times = np.arange(3 * rate) / rate
        tones = 0.5 * np.sin(2 * np.pi * np.where(times < 2.5, 1000, 3000) * times)
        soundfile.write(tmp_path / name, tones + RNG.normal(0, 1e-3, len(times)), rate)
    series = read(tmp_path)
    assert (series.rate, series.lengths.tolist()) == (100, [298] * 3)
    assert "log-mel spectrogram" in " ".join(series.notices)
    centres = np.array([int(name[4:-2]) for name in series.channels])
    decibels = np.asarray(series)
    loudest = centres[np.nanargmax(decibels, -1)]
    np.testing.assert_allclose(loudest[:, :248], 1000, rtol=0.06)
    np.testing.assert_allclose(loudest[:, 250:], 3000, rtol=0.06)
    assert np.ptp(np.nanmax(decibels[:, 100], -1)) < 0.5
    assert np.isnan(decibels[0, :, centres > 8000]).all()


def write_c3d(path, points, labels, rate=100):
    ezc3d = pytest.importorskip("ezc3d")
    file = ezc3d.c3d()
    group = file["parameters"]["POINT"]
    group["RATE"]["value"], group["LABELS"]["value"] = [rate], labels
    file.add_parameter("POINT", "ANGLES", ["KneeAngles"])
    file["parameters"]["ANALOG"]["RATE"]["value"] = [4 * rate]
    file["parameters"]["ANALOG"]["LABELS"]["value"] = ["EMG1", "EMG2"]
    file["data"]["points"] = points.T
    file["data"]["analogs"] = X[None, : 4 * len(points), :2].swapaxes(1, 2)
    file.write(str(path))
    return path


def test_c3d_has_markers_without_model_outputs_and_analog_channels(read, tmp_path):
    points = RNG.normal(0, 2, (100, 5, 3)) + RNG.uniform(100, 900, (5, 3))
    points[20:25, 1] = np.nan
    path = write_c3d(tmp_path / "a.c3d", points, ["A:HEAD", "A:HIP", "*3", "KneeAngles", "A:HEEL"])
    poses = read(path)
    assert (poses.body_parts, poses.rate) == (("HEAD", "HIP", "HEEL"), 100)
    np.testing.assert_allclose(poses.values, points[:, [0, 1, 4]].reshape(100, 9), rtol=1e-6)
    analog = read(path, table="analog")
    assert (analog.channels, analog.rate) == (("EMG1", "EMG2"), 400)
    np.testing.assert_allclose(analog.values, X[:, :2], rtol=1e-6)


def bvh(rows):
    skeleton = """HIERARCHY
ROOT Hips {
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Left Leg
  {
\t\tOFFSET 1 0 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    End Site { OFFSET 0 -2 0 }
  }
  JOINT Spine { OFFSET 0 3 0 CHANNELS 0 }
}
"""
    motion = "".join(" ".join(map(str, row)) + "\r\n" for row in rows)
    return f"{skeleton}MOTION\nFrames:\t{len(rows)}\nFrame Time: .0333333\n{motion}"


def test_bvh_angles_do_not_jump_at_180_degrees(read_text):
    rows = RNG.normal(0, 5, (50, 9))
    rows[:, 5] += 170 + np.arange(50) / 2
    wrapped = np.c_[rows[:, :3], (rows[:, 3:] + 180) % 360 - 180]
    series = read_text(bvh(wrapped), name="a.bvh")
    assert (series.channels[6], series.rate) == ("Left Leg_Zrotation", 30)
    np.testing.assert_allclose(series.values, rows)


def test_bvh_positions_follow_the_order_of_the_rotations(read_text):
    rows = [[10 + n, 20, 30, 90, 90, 0, 90, 0, 0] for n in range(3)]
    poses = read_text(bvh(rows), name="a.bvh", table="positions")
    assert poses.body_parts == ("Hips", "Left Leg", "Left Leg_end", "Spine")
    # The hips take x to y, and y to z. The leg takes its -y to x.
    y_up = np.array([[10, 20, 30], [10, 21, 30], [10, 23, 30], [10, 20, 33]])
    np.testing.assert_allclose(poses.values[0].reshape(4, 3), y_up[:, [0, 2, 1]] * [1, -1, 1])


def gpx(*tracks):
    def point(second):
        lat, lon, ele = X[second]
        return (
            f'<trkpt lat="{lat:.17f}" lon="{lon:.17f}"><ele>{ele}</ele>'
            f"<time>2025-01-01T01:{second // 60:02}:{second % 60:02}+01:00</time><extensions>"
            f"<g:TrackPointExtension><g:hr>{100 + second % 7}</g:hr></g:TrackPointExtension>"
            "</extensions></trkpt>"
        )

    def track(segments):
        inner = "".join(f"<trkseg>{''.join(map(point, one))}</trkseg>" for one in segments)
        return f"<trk><name>Läufe</name>{inner}</trk>"

    return (
        '<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1" '
        f'xmlns:g="urn:watch">{"".join(map(track, tracks))}</gpx>'
    )


def test_gpx_tracks_are_sequences_with_their_pauses_and_extensions(read_text):
    first, second = [[*range(20), 19], range(100, 120)], [range(200, 230)]
    series = read_text(gpx(first, second), name="a.gpx")
    assert series.channels == ("latitude", "longitude", "elevation", "hr")
    assert (series.ids.tolist(), series.rate) == (["Läufe", "Läufe_2"], 1)
    assert series.unbroken().lengths.tolist() == [20, 20, 30]
    seconds = np.r_[:20, 100:120, 200:230]
    np.testing.assert_allclose(series.values, np.c_[X[seconds], 100 + seconds % 7])
    with pytest.raises(InputError, match=r"data\.encoding"):
        read_text(gpx(second).encode("cp1252"), name="a.gpx")


@pytest.mark.parametrize("share", [0, 0.02, 0.7])
@pytest.mark.parametrize("suffix", ["edf", "bdf", "dat", "wav", "c3d", "bvh", "gpx"])
def test_a_cut_off_file_is_refused(read, tmp_path, suffix, share):
    path = tmp_path / f"a.{suffix}"
    {
        **dict.fromkeys(("edf", "bdf"), lambda: write_edf(path, [("EEG", 10, X[:, 0])])),
        "dat": lambda: write_wfdb(tmp_path, "a", X[:, :2]),
        "wav": lambda: soundfile.write(path, X, 1000),
        "c3d": lambda: write_c3d(path, RNG.normal(size=(100, 3, 3)), ["a", "b", "c"]),
        "bvh": lambda: path.write_text(bvh(RNG.normal(size=(50, 9)))),
        "gpx": lambda: path.write_text(gpx([range(9)]), "utf-8"),
    }[suffix]()
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"a\.{suffix} is cut off"):
        read(path)


@pytest.mark.parametrize(
    ("suffix", "library", "extra"),
    [
        ("edf", "edfio", "edf"),
        ("hea", "wfdb", "wfdb"),
        ("c3d", "ezc3d", "c3d"),
        ("gpx", "gpxpy", "gpx"),
    ],
)
def test_a_refusal_names_the_extra(read_text, monkeypatch, suffix, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=rf"seqdis\[{extra}\].*pip install {library}"):
        read_text("", name=f"a.{suffix}")


def test_a_slow_signal_of_classes_is_held_and_not_interpolated(read, tmp_path):
    signals = [("EEG", 100, X[:, 0]), ("Stage", 1, np.array([-1.0, 1, 1, -1]))]
    series = read(write_edf(tmp_path / "a.edf", signals), label="stage", channels=["EEG"])
    assert series.step_labels.astype(float).tolist() == np.repeat([-1, 1, 1, -1], 100).tolist()


def test_a_c3d_file_that_would_be_read_in_part_is_refused(read, tmp_path):
    ezc3d = pytest.importorskip("ezc3d")
    file = ezc3d.c3d()
    group = file["parameters"]["POINT"]
    group["RATE"]["value"], group["LABELS"]["value"] = [100], ["a"]
    file["data"]["points"] = np.ones((4, 1, 67_000))
    file.write(str(tmp_path / "a.c3d"))
    with pytest.raises(InputError, match="goes on past frame 65,535"):
        read(tmp_path / "a.c3d")
