"""Dates in any layout, clocks that are set back, and seconds without a unit."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from seqdis.core import InputError

SIGNAL = np.random.default_rng(0).normal(size=300).round(3)
QUARTERS = [datetime(2024, 3, 15, 23, 59, 58) + timedelta(seconds=n / 4) for n in range(300)]


def table(times, name="time", **columns):
    return pl.DataFrame({name: times, "u": SIGNAL[: len(times)], **columns})


@pytest.mark.parametrize(
    "layout",
    [
        "%Y/%m/%d/%H:%M:%S.%f",
        "%Y-%m-%d %H:%M:%S.%f+0200 [Europe/Madrid]",
        "%Y-%m-%d %H:%M:%S.%f CEST",
        "%Y-%m-%d_%H-%M-%S.%f",
        "%Y%m%dT%H%M%S.%fZ",
        "%a %b %d %H:%M:%S.%f %Y",
        "%d-%b-%y %H:%M:%S,%f",
        "%m/%d/%y %I:%M:%S.%f %p",
        "%d/%m/%y %H:%M:%S.%f",
        "%H:%M:%S.%f",
    ],
)
@pytest.mark.parametrize("given", [False, True])
def test_a_layout_of_dates_gives_the_rate_found_or_given(read_text, layout, given):
    content = table([moment.strftime(layout) for moment in QUARTERS]).write_csv()
    sequences = read_text(content, **({"time_format": layout} if given else {}))
    assert (sequences.rate, sequences.gaps) == (4, None)
    assert sequences.values.ravel().tolist() == SIGNAL.tolist()


def test_cells_may_leave_out_a_fraction_or_a_midnight(read_text):
    times = [str(moment).removesuffix(" 00:00:00") for moment in QUARTERS]
    assert read_text(table(times).write_csv()).rate == 4


def local_clock(seconds, jitter=0, night=datetime(2024, 10, 27, 3)):
    """Return 300 stamps, of which the second half are an hour behind."""
    elapsed = (np.arange(300) - 150) * seconds + np.random.default_rng(1).random(300) * jitter
    return [night + timedelta(seconds=s - 3600 * (s >= 0)) for s in elapsed.tolist()]


@pytest.mark.parametrize(("seconds", "jitter"), [(60, 0), (60, 1), (1800, 0), (3600, 0)])
@pytest.mark.parametrize("form", ["text", "newest first", "typed", "unnamed", "two in turn"])
def test_time_runs_on_when_a_local_clock_is_set_back(read, tmp_path, seconds, jitter, form):
    frame = table(local_clock(seconds, jitter), "Zeit" if form == "unnamed" else "time")
    if form == "two in turn":
        frame = frame.with_columns(subject=["a", "b"]).explode("subject", empty_as_null=False)
    path = tmp_path / ("a.parquet" if form == "typed" else "a.csv")
    getattr(frame.reverse() if form == "newest first" else frame, f"write_{path.suffix[1:]}")(path)
    sequences = read(path)
    assert sequences.values.ravel().tolist() == SIGNAL.tolist() * len(sequences)
    assert (sequences.rate, sequences.gaps) == (pytest.approx(1 / seconds, rel=1e-3), None)
    assert "set back an hour at row" in " ".join(sequences.notices)


def test_an_hourly_stamp_that_repeats_on_another_day_is_refused(read_text):
    with pytest.raises(InputError, match=r"row 152.*repeats"):
        read_text(table(local_clock(3600, night=datetime(2024, 7, 2, 15))).write_csv())


@pytest.mark.parametrize(
    ("name", "start", "step", "rate"),
    [
        ("time", 0, 0.01, 100),
        ("SystemTimestamp", 910.5, 0.025, 40),
        ("t", 0, 0.0005, 2000),
        ("Time (h)", 0, 1 / 3600, 1),
        ("year", 2000, 1 / 12, None),
        ("time", 0, 2.5, None),
        ("time", 45_000, 1 / 86_400, 1),
        ("time", 45_000, 1 / 50, 50),
        ("time", 739_000, 1 / 1440, None),
    ],
)
@pytest.mark.parametrize("counter", [{}, {"FrameCounter": np.arange(300)}])
def test_a_clock_in_fractions_of_1_is_seconds(read_text, name, start, step, rate, counter):
    sequences = read_text(table(start + step * np.arange(300), name, **counter).write_csv())
    assert (sequences.rate, sequences.channels) == (rate, ("u",))


def test_time_as_a_share_of_each_sequence_has_no_rate(read, tmp_path):
    for count in (100, 200):
        table(np.linspace(0, 1, count)).write_csv(tmp_path / f"{count}.csv")
    sequences = read(tmp_path)
    assert (sequences.rate, sequences.lengths.tolist()) == (None, [100, 200])


def test_resampling_does_not_blend_a_fill_code_into_its_neighbours(read_text):
    frame = table(np.arange(300) / 50).with_columns(
        u=np.where(np.arange(300) == 101, 32767, SIGNAL)
    )
    values = read_text(frame.write_csv(), resample=35).values.ravel()
    assert values[np.abs(values) > 5].tolist() == [32767]


@pytest.mark.parametrize("within", [0, 1e-4, 1e-3])
def test_rows_that_arrive_in_packets_have_their_mean_rate_and_no_gaps(read_text, within):
    times = np.arange(300) // 25 / 2 + np.arange(300) % 25 * within
    sequences = read_text(table(times).write_csv())
    assert (sequences.rate, sequences.gaps) == (pytest.approx(50), None)


def test_a_logger_that_sleeps_between_its_bursts_has_gaps(read_text):
    sequences = read_text(table(np.arange(300) // 25 * 60 + np.arange(300) % 25 / 50).write_csv())
    assert (sequences.rate, sequences.gaps.sum()) == (50, 11)
