"""Labels as the data arrives."""

import io
import subprocess

import numpy as np
import polars as pl
import pytest
from toys import drifting_blobs

from seqdis.core import InputError, train

RANDOM = np.random.default_rng(0)
STATES = (RANDOM.integers(1, 3, 16).cumsum() % 3).repeat(RANDOM.integers(70, 130, 16))
PHASE = np.array([0.2, 0.7, 1.7])[STATES].cumsum()
X = np.c_[50 * np.sin(PHASE), np.cos(PHASE) + STATES % 2] + RANDOM.normal(0, 0.05, (len(PHASE), 2))
FRAME = pl.DataFrame({"a": X[:, 0], "b": X[:, 1]})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(data=FRAME, generator=False, out=tmp_path_factory.mktemp("live"))


def streamed(run, parts, lag):
    live = run.live(lag=lag)
    return [*map(live.push, parts), live.close()]


def joined(results, name="policy"):
    return np.concatenate([getattr(one, name) for one in results])


def test_it_agrees_with_segment_and_no_row_is_later_than_the_lag(run):
    results = streamed(run, X[:700], 40)
    told = np.cumsum([len(one.policy) for one in results])
    assert (np.arange(1, 701) - told[:-1]).max() == 40
    assert joined(results, "times").tolist() == list(range(700))
    assert np.mean(joined(results) == run.segment(FRAME).policy[:700]) > 0.97


@pytest.mark.parametrize("lag", [0, 9])
def test_rows_depend_neither_on_later_steps_nor_on_the_pushes(run, lag):
    one_by_one = joined(streamed(run, X[:60], lag), "probability")
    other = np.r_[X[:40], X[300:320]]
    changed = joined(
        streamed(run, [FRAME[:25, ::-1], other[25:25], other[25:]], lag), "probability"
    )
    np.testing.assert_array_equal(one_by_one[: 40 - lag], changed[: 40 - lag])
    assert not np.array_equal(one_by_one, changed)


def test_bad_pushes_are_refused_and_lose_nothing(run):
    live = run.live(lag=5)
    live.push(X[:3])
    for bad, message in ((np.zeros(3), "must be"), (["x", "y"], "numbers"), (FRAME[:, :1], "'b'")):
        with pytest.raises(InputError, match=message):
            live.push(bad)
    live.push([np.nan, np.inf])
    assert live.close().filled.tolist() == [False, False, False, True]
    with pytest.raises(InputError, match="closed"):
        live.push(X[0])
    with pytest.raises(InputError, match="lag"):
        run.live(lag=-1)


def test_frames_are_pushed_one_by_one(tmp_path):
    clips = drifting_blobs(40)[0]
    run = train(data=clips, policies=2, steps=60, generator=False, out=tmp_path)
    found = [joined(streamed(run, clip, 3)).tolist() for clip in clips[:2]]
    assert found == run.segment(clips[:2]).policy.reshape(2, -1).tolist()
    assert found[0] != found[1]


def test_poses_are_aligned_from_the_past_whatever_the_camera(tmp_path):
    back = np.cumsum(np.array([0.02, 0.3, 0.1])[STATES]) + 0j
    points = np.c_[back + 2, back + 1 + 0.4j * (STATES == 2), back]
    points += RANDOM.normal(0, 0.01, (*points.shape, 2)) @ [1, 1j]
    names = [f"{part}_{axis}" for part in ("nose", "mid", "tail") for axis in "xy"]
    frame = pl.DataFrame(points.view(float), names)
    options = {"generator": False, "policies": 3, "settings": {"data.align": ["nose", "tail"]}}
    run = train(data=frame, out=tmp_path, **options)
    moved = (points[:600] * (3 + 4j) + 100).view(float)
    assert np.mean(joined(streamed(run, [moved], 30)) == run.segment(frame).policy[:600]) > 0.95


def test_the_command_names_a_malformed_row_and_goes_on(run, command, monkeypatch):
    rows = [f"{'=x' if t < 30 else 'y'},{t / 10},{b},{a}" for t, (a, b) in enumerate(X[:50])]
    rows[7], rows[8] = '=x,0.7,"oops,1', "=x,0.8,oops,1"
    text = "\r\n".join(["sequence,time,B,a", *rows, ""]).encode("utf-8-sig")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    told = command("segment", run.path, "--live", "--lag", 6)
    table = pl.read_csv(told.out.encode())
    assert told.status == 0 and "Line 9 " in told.err and "Line 10 " in told.err
    assert table.columns == list(run.segment(FRAME).columns())
    assert table["sequence"].to_list() == ["'=x"] * 30 + ["y"] * 20
    assert table["time"].to_list() == [t / 10 for t in range(50)]
    assert table["filled"].arg_true().to_list() == [7, 8]
    assert table["policy"][30:].to_list() == joined(streamed(run, X[30:50], 6)).tolist()


@pytest.mark.parametrize(
    ("flags", "text", "cause"),
    [
        (["--live"], "a,c\n1,2\n", "no column 'b'"),
        (["--live"], "", "header"),
        (["--live", "--out", "x.csv"], "", "no --out"),
        (["--lag", 3, "--out", "x.csv"], "", "only with --live"),
        ([], "", "--out"),
    ],
)
def test_the_command_refuses_before_it_writes(run, command, monkeypatch, flags, text, cause):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    told = command("segment", run.path, *flags)
    assert (told.status, told.out) == (2, "") and cause in " ".join(told.err.split())


def test_a_row_comes_out_while_the_pipe_is_still_open(run, seqdis_process):
    arguments = [*seqdis_process, "segment", str(run.path), "--live", "--lag", "2"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"a,b\n1,1\n2,1\n3,1\n")
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"sequence,time,policy")
        assert process.stdout.readline().startswith(b"0,0,")
        process.stdin.close()
        assert len(process.stdout.readlines()) == 2
