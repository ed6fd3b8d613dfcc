"""Averages round events, against what was planted and against plain loops."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from events_calibration import EDGES, SHARES, animal
from scipy import stats

from seqdis.cli import events, events_figure
from seqdis.cli.peri_event.averages import summarised
from seqdis.cli.peri_event.shifts import shift_test
from seqdis.core import InputError

RANDOM = np.random.default_rng(0)
IDS, STEPS = ["007", "7", "=c", "d", "e", "f"], 1500
# At 10 steps a second. In the first three animals, policy 1 holds from 0.5 to 1.5 s after a tone.
TONES = {name: 50 + 140 * np.arange(10) + RANDOM.integers(0, 80, 10) for name in IDS}
STATES = {name: (RANDOM.random(STEPS // 10) < 0.3).repeat(10).astype(int) for name in IDS}
for _name in IDS[:3]:
    STATES[_name][TONES[_name][:, None] + np.arange(5, 15)] = 1
DATE = np.datetime64("2024-03-15T10:00:00", "ms")
CLOCKS = {
    "frame": lambda steps: steps,
    "time (s)": lambda steps: steps / 10,
    "time (ms)": lambda steps: 100 * steps,
    "timestamp": lambda steps: DATE + (100 * steps).round().astype(int),
}


def table(parts, clock="time (s)"):
    """Stack each animal's steps, as the clock counts them, and further columns."""
    return pl.concat(
        pl.DataFrame({"sequence": [name] * len(steps), clock: CLOCKS[clock](steps), **columns})
        for name, (steps, columns) in parts.items()
    )


def tracks(clock="time (s)"):
    return table({name: (np.arange(STEPS), {"x": 1.0 * STATES[name]}) for name in IDS}, clock)


def tones(clock="time (s)", shift=0):
    return table({name: (TONES[name] + shift, {"name": ["tone"] * 10}) for name in IDS}, clock)


def photometry(clock="time (s)", start=0):
    """At 40 Hz from 3 s on, 5 during policy 1 and 2 otherwise. Its clock reads 0 at `start`."""
    samples = np.arange(120, 4 * STEPS)
    return table(
        {
            name: (samples / 4 - start, {"dff": 2.0 + 3 * STATES[name][samples // 4]})
            for name in IDS
        },
        clock,
    )


def by_animal(names=IDS):
    return np.array([STATES[n][TONES[n][:, None] + np.arange(-10, 20)].mean(0) for n in names])


@pytest.fixture
def run(fit, command):
    tracks().write_csv("tracks.csv")
    tones().write_csv("tones.csv")
    groups = ["shocked"] * 3 + ["$control$"] * 3
    pl.DataFrame({"sequence": IDS, "group": groups, "cage": list("aabbcc")}).write_csv("meta.csv")
    return fit("tracks.csv")


def around(run, data=None, **options):
    return events(run, data, before="1s", after="2s", **options)


def test_the_table_has_each_groups_shares_and_finds_the_response(run, command):
    flags = ["--events", "tones.csv", "--before", "1s", "--after", "2000ms", "--out", "a.csv"]
    told = command("events", "run", *flags, "--meta", "meta.csv", "--by", "group", "--json").json
    written = pl.read_csv("a.csv")
    assert written.columns[:7] == ["group", "name", "lag_s", "policy", "share", "low", "high"]
    for group, names in (("shocked", IDS[:3]), ("$control$", IDS[3:])):
        own = written.filter(group=group, policy=1)
        np.testing.assert_allclose(own["lag_s"], np.arange(-10, 20) / 10)
        np.testing.assert_allclose(own["share"], by_animal(names).mean(0), atol=1e-6)
        assert (own["low"] <= own["share"]).all() and (own["share"] <= own["high"]).all()
        assert set(own["units"]) == {3} and set(own["events"]) == {30}
    found = written.filter("significant")
    assert set(found["group"]) == {"shocked"} and 0.3 < found["lag_s"].min() < 0.7
    raised = next(one for one in told["responses"] if one["policy"] == 1)
    assert raised["share"] > 0.9 > 0.5 > raised["shifted"] and 1.3 < raised["to_s"] < 1.7


@pytest.mark.parametrize(
    ("of_data", "of_events"),
    [
        ("frame", "frame"),
        ("frame", "time (s)"),
        ("time (ms)", "time (s)"),
        ("time (s)", "time (ms)"),
        ("timestamp", "timestamp"),
        ("timestamp", "time (s)"),
    ],
)
def test_the_clocks_may_count_anything(run, of_data, of_events):
    tracks(of_data).write_csv("other.csv")
    found = around(run, "other.csv", events=tones(of_events))
    np.testing.assert_allclose(found.mean[0, 0, 1], by_animal().mean(0), atol=1e-4)


def test_intervals_stops_flags_and_offsets_give_the_same_onsets(run):
    starts = tones().rename({"time (s)": "start"})
    stops = tones(shift=7).with_columns(status=pl.lit("STOP"))
    flags = {n: (np.arange(STEPS), {"tone": np.isin(range(STEPS), TONES[n]) * 1}) for n in IDS}
    for options in (
        {"events": starts.with_columns(end=pl.col("start") + 3)},
        {"events": pl.concat([stops, tones().with_columns(status=pl.lit("START"))])},
        {"events": table(flags)},
        {"events": tones(shift=-1000), "offset": "100s"},
    ):
        found = around(run, **options)
        assert found.events == ["tone"]
        np.testing.assert_allclose(found.mean[0, 0, 1], by_animal().mean(0), atol=1e-6)


def test_one_schedule_serves_all_and_bins_average_the_steps(run):
    found = around(run, events={"time": [20, 50]}, bin="0.5s")
    steps = np.array([200, 500])[:, None] + np.arange(-10, 20)
    expected = np.mean([STATES[name][steps] for name in IDS], (0, 1)).reshape(-1, 5).mean(1)
    np.testing.assert_allclose(found.mean[0, 0, 1], expected, atol=1e-6)


def test_units_count_equally_however_many_events_they_have(run):
    few = tones().filter((pl.col("sequence") != "007") | (pl.col("time (s)") < 15))
    first = STATES["007"][TONES["007"][0] + np.arange(-10, 20)]
    shares = by_animal()
    cages = [(first + 10 * shares[1]) / 11, shares[2:4].mean(0), shares[4:].mean(0)]
    found = around(run, events=few, meta="meta.csv", unit="cage")
    np.testing.assert_allclose(found.mean[0, 0, 1], np.mean(cages, 0), atol=1e-6)


def test_gaps_unsure_steps_and_the_ends_of_a_recording_are_left_out(run):
    time = pl.col("time (s)")
    one = tracks().filter((pl.col("sequence") == "d") & ~time.is_between(49.95, 59.95))
    one = one.with_columns(x=pl.when(time.is_between(60.95, 69.95)).then(None).otherwise("x"))
    found = around(run, one, events={"time": [0.5, 49.5, 60.5]})
    assert found.counts[0, 0, 0].tolist() == [1] * 5 + [3] * 10 + [1] * 15
    np.testing.assert_allclose(found.mean[0, 0, 1, 15:], STATES["d"][10:25], atol=1e-6)
    assert np.isnan(found.low).all() and "no interval" in found.warnings[0]


@pytest.mark.parametrize(
    ("clock", "start", "offset"),
    [("time (s)", 0, None), ("time (ms)", 30, 3), ("timestamp", 0, None)],
)
def test_a_signal_is_averaged_round_the_onsets_of_each_policy(run, clock, start, offset):
    photometry(clock, start).write_csv("signal.csv")
    tracks(clock).write_csv("other.csv")
    found = around(run, "other.csv", signal="signal.csv", offset=offset)
    means = []
    for states in STATES.values():
        signal = np.r_[[np.nan] * 160, 2.0 + 3 * states.repeat(4)[120:], [np.nan] * 80]
        onsets = 4 * (np.flatnonzero(np.diff(states) > 0) + 1)
        means.append(np.nanmean(signal[onsets[:, None] + np.arange(120)], 0))
    np.testing.assert_allclose(found.mean[0, 1, 0], np.mean(means, 0), atol=1e-3)
    low, high = stats.ttest_1samp(np.array(means)[:, 100], 0).confidence_interval()
    assert (found.low[0, 1, 0, 100], found.high[0, 1, 0, 100]) == pytest.approx((low, high), 1e-3)
    assert found.p[0, :, 0, 40].max() < 0.01
    assert list(found.columns())[:4] == ["policy", "lag_s", "signal", "mean"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Give"),
        ({"events": tones(shift=5000)}, "lie outside"),
        ({"events": tones("timestamp")}, "has dates"),
        ({"events": tones().with_columns(sequence=pl.lit("z"))}, "events of 'z'"),
        ({"events": {"name": ["tone"]}}, "column time or start"),
        ({"signal": photometry("timestamp")}, "only its signal has dates"),
        ({"signal": photometry(start=-5000)}, "but its signal from"),
        ({"signal": photometry().drop("time (s)")}, "rate of the signal"),
        (
            {"signal": photometry().with_columns(sequence="m" + pl.col("sequence"))},
            "The signal has",
        ),
        ({"events": tones(), "by": "group"}, "goes with a column"),
        ({"events": tones(), "bin": "1us"}, "limit of 10,000 bins"),
        ({"events": tones(), "bin": "soon"}, "takes a length"),
    ],
)
def test_what_cannot_be_aligned_is_refused_with_the_cause(run, options, cause):
    with pytest.raises(InputError, match=cause):
        around(run, **options)


def test_the_figure_draws_the_table_and_spares_its_inputs(run, command):
    found = around(run, events="tones.csv", meta="meta.csv", by="group")
    drawn = [line.get_ydata() for line in events_figure(found).axes[1].lines]
    assert all(any(np.array_equal(own, line) for line in drawn) for own in found.mean[:, 0, 1])
    (alone,) = events_figure(found, [1]).axes
    assert all(map(np.array_equal, drawn, [line.get_ydata() for line in alone.lines]))
    photometry().write_csv("signal.csv")
    told = command(
        "events", "run", "--signal", "signal.csv", "--events", "tones.csv", "--out", "a.svg"
    )
    assert "dff around tone" in told.out and "Signals around tone" in Path("a.svg").read_text()
    for name in ("tones.csv", "tracks.csv"):
        refused = command("events", "run", "--events", "tones.csv", "--out", name, "--overwrite")
        assert "is an input" in refused.err


def test_intervals_cover_and_a_drift_is_no_response():
    random = np.random.default_rng(0)
    found = summarised(
        [[[animal(random)] for _ in range(5)] for _ in range(30)], EDGES, shares=True
    )
    covered = (found["low"] <= SHARES[:, None]) & (SHARES[:, None] <= found["high"])
    assert 0.92 < covered.mean() < 0.99
    studies = ([[animal(random, drift=True)] for _ in range(3)] for _ in range(30))
    assert sum(np.nanmin(shift_test([one], EDGES, 0)[1]) <= 0.05 for one in studies) <= 4
