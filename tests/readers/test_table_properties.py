"""Whatever stands above the data, and however it tells the time, the signals come out the same."""

import cProfile
import datetime as dt
import pstats
import tracemalloc

import numpy as np
import polars as pl
import pytest

TITLES = [
    "Walking trial",
    "# made by X, version 2",
    "Subject{0}7",
    "Date{0}2024-01-15",
    "",
    "Gain{0}1{0}",
]
START = dt.datetime(2024, 3, 1, 23, 59, 59)
# The name of the column, and how it writes a number of milliseconds.
CLOCKS = [
    ("time_s", lambda ms: ms / 1000),
    ("Elapsed [ms]", lambda ms: ms),
    ("seconds_elapsed", lambda ms: 5 + ms / 1000),
    ("timestamp", lambda ms: f"{1.7e9 + ms / 1000:.3f}"),
    ("logged", lambda ms: 1_700_000_000_000 + ms),
    ("time", lambda ms: (1_700_000_000_000 + ms) * 10**6),
    ("Zeit", lambda ms: (START + dt.timedelta(milliseconds=ms)).isoformat(" ", "milliseconds")),
]


@pytest.mark.parametrize("seed", range(60))
def test_any_heading_gives_the_same_signals(read_text, seed):
    random = np.random.default_rng(seed)
    separator = random.choice([",", ";", "\t"])
    count, groups = random.choice([5, 40, 260]), random.integers(2, 4)
    signal = random.normal(size=(count, 2 * groups)).round(2)
    signal[1:][random.random((count - 1, 2 * groups)) < 0.05] = np.nan
    names = [f"g{group}_{end}" for group in range(groups) for end in "uv"]
    spanning = [cell for group in range(groups) for cell in (f"g{group}", "")]
    header = [
        [["time", *names]],
        [["", *spanning], ["time", *"uv" * groups]],
        [["", *np.repeat(spanning[::2], 2)], ["time", *"uv" * groups]],
        [["time", *spanning], ["", *"uv" * groups]],
    ][random.integers(4)]
    header += [["", *["mm"] * len(names)]] * random.integers(2) + [[]] * random.integers(2)
    body = [[str(n), *(str(v).replace("nan", "") for v in row)] for n, row in enumerate(signal)]
    if separator != "," and random.integers(2):
        body = [[cell.replace(".", ",") for cell in row] for row in body]
    titles = [title.format(separator) for title in random.choice(TITLES, random.integers(4))]
    sequences = read_text("\n".join([*titles, *map(separator.join, header + body)]))
    assert sequences.channels == tuple(names)
    np.testing.assert_array_equal(sequences.values, signal)


@pytest.mark.parametrize("seed", range(42))
def test_any_clock_gives_the_order_the_rate_and_the_gap(read_text, seed):
    random = np.random.default_rng(seed)
    name, spell = CLOCKS[seed % len(CLOCKS)]
    period, burst = int(random.choice([4, 20, 100])), int(random.choice([1, 1, 5]))
    count, pause = random.integers(80, 200), 5 * random.integers(4, 12)
    step = np.arange(count)
    stamps = (step // burst * burst + 1000 * (step >= pause)) * period
    signal = random.normal(size=count).round(3)
    rows = [f"{value},{spell(ms)}" for value, ms in zip(signal, stamps.tolist(), strict=True)]
    if burst == 1 and random.integers(2):
        random.shuffle(rows)
    sequences = read_text("\n".join([f"a,{name}", *rows]))
    assert sequences.values.tolist() == signal[:, None].tolist()
    assert sequences.rate == pytest.approx(1000 / period, rel=1e-4)
    assert sequences.unbroken().lengths.tolist() == [pause, count - pause]


@pytest.mark.parametrize(("small", "large"), [((5000, 3), (40000, 3)), ((40, 50), (40, 400))])
def test_work_and_memory_grow_in_step_with_rows_and_channels(read, tmp_path, small, large):
    def cost(shape):
        values = np.random.default_rng(0).normal(size=shape).round(2)
        pl.DataFrame(values).with_row_index("time").write_csv(tmp_path / "a.csv")
        tracemalloc.start()
        with cProfile.Profile() as profile:
            assert read(tmp_path / "a.csv").values.shape == shape
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([pstats.Stats(profile).total_calls, peak])

    cost(small)
    assert (cost(large) < 9 * cost(small)).all()
