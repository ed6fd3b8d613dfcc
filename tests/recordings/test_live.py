"""Labels as the data arrives."""

import io
import subprocess
from pathlib import Path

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
    rows = [f"{'=x' if t < 32 else 'y'},{t / 10},{b},{a}" for t, (a, b) in enumerate(X[:50])]
    rows[7], rows[8] = '=x,0.7,"oops,1', "=x,0.8,oops,1"
    text = "\r\n".join(["sequence,time,B,a", *rows, ""]).encode("utf-8-sig")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    told = command("segment", run.path, "--live", "--lag", 6)
    table = pl.read_csv(told.out.encode())
    assert told.status == 0 and "Line 9 " in told.err and "Line 10 " in told.err
    assert table.columns == list(run.segment(FRAME).columns())
    assert table["sequence"].to_list() == ["'=x"] * 32 + ["y"] * 18
    assert table["time"].to_list() == [t / 10 for t in range(50)]
    assert table["filled"].arg_true().to_list() == [7, 8]
    # The second sequence begins with a block, so both ways see the same rows.
    assert table["policy"][32:].to_list() == joined(streamed(run, X[32:50], 6)).tolist()


def study(rate, subjects=("007", "7", "=b"), steps=150):
    """The same motion for each subject, sampled at `rate`. `X` is taken to be at 50 Hz."""
    at = np.arange(steps * rate // 50) * 50 / rate
    stamps = np.datetime64("2024-05-01T10:00:00", "ms") + (at * 20).astype(int)
    return pl.concat(
        pl.DataFrame(
            {"subject": [name] * len(at), "timestamp": stamps}
            | {c: np.interp(at + 200 * n, range(len(X)), FRAME[c]) for c in "ab"}
        )
        for n, name in enumerate(subjects)
    )


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    data = study(50, ["one"], len(X))
    return train(data=data, policies=3, generator=False, out=tmp_path_factory.mktemp("timed"))


@pytest.fixture
def piped(command, monkeypatch):
    def pipe(run, text, *flags):
        content = text if isinstance(text, bytes) else text.encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        told = command("segment", run.path, "--live", *flags)
        assert told.status == 0, told.err
        return pl.read_csv(told.out.encode(), infer_schema=False), told.err

    return pipe


def from_a_file(command, run, text):
    Path("rows.csv").write_text(text)
    assert command("segment", run.path, "--data", "rows.csv", "--out", "all.csv").status == 0
    return pl.read_csv("all.csv", infer_schema=False)


STREAMS = {
    "in turn": study(50).write_csv(),
    "interleaved": study(50).sort("timestamp", maintain_order=True).write_csv(),
    "four times the rate": study(200, ["a"], 300).write_csv(),
    "a title and decimal commas": "Trial 4\n"
    + study(50).write_csv(separator=";", decimal_comma=True),
    "other units": study(50).with_columns(pl.col("a", "b") * 1000).write_csv(),
}


@pytest.mark.parametrize("text", STREAMS.values(), ids=STREAMS)
def test_a_stream_gets_what_segment_gives_its_file(timed, command, piped, text):
    live, whole = piped(timed, text, "--lag", 120)[0], from_a_file(command, timed, text)
    assert live.columns == whole.columns
    live, whole = live.sort("sequence", "time"), whole.sort("sequence", "time")
    same = ["sequence", "time", "filled", "missing", "unsure"]
    assert live[same].equals(whole[same])
    assert (live["policy"] == whole["policy"]).mean() > 0.93


def test_a_stream_names_another_rate_and_other_units_once(timed, piped):
    assert piped(timed, STREAMS["four times the rate"])[1].count("Resampled to 50 ") == 1
    table, said = piped(timed, STREAMS["other units"])
    assert said.count("Are the units the same?") == 1 and set(table["unsure"]) == {"true"}


def test_the_first_row_has_its_id_even_with_no_lag(timed, piped):
    table, _ = piped(timed, study(50, steps=2).write_csv(), "--lag", 0)
    assert table["sequence"].to_list() == ["007", "007", "7", "7", "'=b", "'=b"]


def test_a_stream_goes_on_past_faults_in_its_times_and_bytes(run, piped):
    times = [*range(10), 9, *range(11, 20), *range(10)]
    rows = [f"{t},{a},{b}\n".encode() for t, (a, b) in zip(times, X, strict=False)]
    rows[24] = b"4,\xff,1\n"
    table, said = piped(run, b"time,a,b\n" + b"".join(rows), "--lag", 4)
    assert table["time"].cast(int).to_list() == times
    assert (table["filled"] == "true").arg_true().to_list() == [24]
    assert "repeats" in said and "goes back at line 22" in said


def test_steps_are_counted_on_past_the_remembered_rows(run, piped):
    table, _ = piped(run, FRAME[:800].write_csv(), "--lag", 200)
    assert table["time"].cast(int).to_list() == list(range(800))


def test_a_full_disk_ends_the_stream_with_one_message(run, seqdis_process):
    if not Path("/dev/full").exists():
        pytest.skip("needs a device that is always full")
    with Path("/dev/full").open("w") as full:
        arguments = [*seqdis_process, "segment", str(run.path), "--live"]
        done = subprocess.run(arguments, input=b"a,b\n1,1\n", stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert done.stderr == b"Error: The output cannot be written: No space left on device.\n"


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
