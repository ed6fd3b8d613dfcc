"""Bouts in seconds, and in the formats of other tools."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from seqdis.core import train, write

# At 10 steps a second, with a pause of 10 s before the last 20 rows.
LEVELS = np.repeat([-1.0, 1, -1, 1, 1], [20, 15, 25, 10, 20])
TICKS = np.r_[np.arange(70), 170 + np.arange(20)]
STARTS, ENDS = np.array([0, 2, 3.5, 6, 17]), np.array([2, 3.5, 6, 7, 19])
DATES = pl.Series(np.datetime64("2024-03-15T10:00:00", "ms") + 100 * TICKS)
CLOCKS = {
    "frames from 50": ("frame", TICKS + 50, 5),
    "seconds": ("time (s)", TICKS / 10, 0),
    "milliseconds": ("time (ms)", 100 * TICKS + 2000, 2),
    "nanoseconds since 1970": ("timestamp", 1_700_000_000 * 10**9 + TICKS * 10**8, 0),
    "ISO dates": ("time", DATES, 0),
    "other dates": ("time", DATES.dt.strftime("%d/%m/%Y %T%.3f"), 0),
    "times of day": ("time", DATES.dt.strftime("%T%.3f"), 0),
}


def recordings(ids=("a",), clock="seconds"):
    name, times, _ = CLOCKS[clock]
    x = LEVELS + np.random.default_rng(0).normal(0, 0.01, len(LEVELS))
    tables = (pl.DataFrame({"sequence": [one] * len(x), name: times, "x": x}) for one in ids)
    pl.concat(tables).write_csv("rows.csv")
    return "rows.csv"


@pytest.fixture
def run(fit, command):
    return fit(recordings("abcd"))


@pytest.mark.parametrize("clock", CLOCKS)
def test_bouts_are_in_seconds_whatever_the_clock_counts(run, clock):
    settings = {"data.fps": 10} if clock.startswith("frames") else {}
    bouts = run.segment(run.read(recordings("ab", clock), settings=settings)).bouts().columns()
    zero = CLOCKS[clock][2]
    np.testing.assert_allclose(bouts["start_s"], np.tile(STARTS + zero, 2), atol=1e-5)
    np.testing.assert_allclose(bouts["end_s"], np.tile(ENDS + zero, 2), atol=1e-5)
    np.testing.assert_allclose(bouts["seconds"], np.tile(ENDS - STARTS, 2), atol=1e-5)


def test_a_corrected_start_of_a_bout_wins_over_its_seconds(run, read):
    run.name_policies({0: "low", 1: "high"})
    table = pl.DataFrame(run.segment(recordings()).bouts().columns())
    table[1].with_columns(start=2.5).write_csv("bouts.csv")
    labelled = read("rows.csv", labels="bouts.csv").step_labels != ""
    assert np.flatnonzero(labelled).tolist() == list(range(25, 35))


def test_evaluate_scores_a_table_of_labels_on_the_runs_data(command):
    x = np.tile(np.repeat([0, 1.0], 100), 4) * np.sin(np.arange(800))
    pl.DataFrame({"x": x + np.random.default_rng(0).normal(0, 0.02, 800)}).write_csv("rows.csv")
    train(data="rows.csv", out="run", policies=2, generator=False)
    Path("labels.tsv").write_text("start\tend\tname\n20\t79\trest\n120\t179\tshake\n")
    told = command("evaluate", "run", "--labels", "labels.tsv", "--json").json
    assert told["metrics"]["policy_accuracy"] == 1


def test_tsv_holds_what_csv_does(run):
    segments = run.segment(recordings(["=a", "b\tc"]))
    for name in ("a.csv", "a.tsv"):
        write(segments, name)
    assert pl.read_csv("a.tsv", separator="\t").equals(pl.read_csv("a.csv"))


def test_nwb_is_valid_and_holds_the_bouts(run, command):
    pynwb = pytest.importorskip("pynwb")
    run.name_policies({0: "ruhé", 1: "=high"})
    data = recordings(["007", "7"], "ISO dates")
    assert command("segment", "run", "--data", data, "--bouts", "--out", "a.nwb").status == 0
    assert not pynwb.validate(path="a.nwb")
    with pynwb.NWBHDF5IO("a.nwb") as file:
        table = file.read().intervals["bouts"].to_dataframe()
    np.testing.assert_allclose(table[["start_time", "stop_time"]].T, np.tile([STARTS, ENDS], 2))
    assert table["sequence"].tolist() == ["007"] * 5 + ["7"] * 5
    assert table["policy_name"].tolist() == ["ruhé", "=high", "ruhé", "=high", "=high"] * 2


def test_boris_pairs_the_rows_into_the_same_bouts(run, command):
    run.name_policies({1: "{=high}"})
    arguments = ["--data", recordings(["7", "=b"]), "--bouts", "--format", "boris"]
    assert command("segment", "run", *arguments, "--out", "a.xlsx").status == 0
    table = pl.read_excel("a.xlsx", drop_empty_cols=False)
    assert table.columns[:5] == ["time", "subject", "code", "modifier", "comment"]
    # In BORIS, the events of one subject and code are a start and a stop in turn.
    paired = {
        key: own["time"].to_numpy().reshape(-1, 2).tolist()
        for key, own in table.group_by("subject", "code")
    }
    by_code = {"policy 0": [[0, 2], [3.5, 6]], "{=high}": [[2, 3.5], [6, 7], [17, 19]]}
    subjects = ("sequence 7", "=b")
    assert paired == {(one, code): own for one in subjects for code, own in by_code.items()}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "a.nwb"], "Add --bouts"),
        (["--format", "boris", "--out", "a.xlsx"], "Add --bouts"),
        (["--bouts", "--format", "boris", "--out", "a.npz"], ".xlsx"),
        (["--bouts", "--format", "boris", "--out", "a.xlsx"], "--fps"),
    ],
)
def test_what_cannot_be_exported_is_refused(fit, command, flags, cause):
    fit(recordings("abcd", "frames from 50"))
    told = command("segment", "run", *flags)
    assert (told.status, cause in told.err, Path(flags[-1]).exists()) == (2, True, False)
