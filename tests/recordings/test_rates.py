"""Recordings at several rates, and frames that a tracker skips."""

import numpy as np
import polars as pl
import pytest

from seqdis.core import load


def recording(rate, seconds=12):
    """The signal is high in every second pair of seconds."""
    time = np.arange(round(rate * seconds)) / rate
    columns = {"time_s": time, "wave": np.sin(time), "signal": (time + 1e-9) // 2 % 2}
    return pl.DataFrame(columns).with_columns(sequence=pl.lit(f"at {rate}"))


MIXED = pl.concat([recording(25), recording(50), recording(100), recording(60)])


@pytest.mark.parametrize("form", ["file", "folder", "frame"])
def test_mixed_rates_become_one_and_results_keep_their_own_times(fit, tmp_path, form):
    (folder := tmp_path / "data").mkdir()
    for (name,), own in MIXED.partition_by("sequence", as_dict=True).items():
        own.write_csv(folder / f"{name}.csv")
    MIXED.write_csv(tmp_path / "all.csv")
    data = {"file": tmp_path / "all.csv", "folder": folder, "frame": MIXED}[form]
    run = fit(data)
    steps = run.read(data)
    assert (run.description.rate, steps.lengths.tolist()) == (25, [300] * 4)
    assert steps.values[:, 0] == pytest.approx(np.sin(np.tile(np.arange(300) / 25, 4)), abs=1e-4)
    found = run.segment(data)
    table = pl.DataFrame(found.columns()).join(
        MIXED, left_on=["sequence", "time"], right_on=["sequence", "time_s"]
    )
    assert len(table) == len(found.policy) == len(MIXED)
    assert (table["policy"] == table["signal"]).all()
    assert found.bouts().seconds == pytest.approx([2] * 24)
    held_out = load(run.path).segment()
    assert held_out.policy.tolist() == ((held_out.times + 1e-9) // 2 % 2).tolist()


@pytest.mark.parametrize("rate", [10, 200])
def test_new_data_is_resampled_to_the_rate_of_the_run(fit, rate):
    run, new = fit(recording(50)), recording(rate)
    assert run.read(new).lengths.tolist() == [600]
    found = run.segment(new)
    assert found.times.tolist() == new["time_s"].to_list()
    assert found.bouts().seconds == pytest.approx([2] * 6)


def test_a_rate_can_be_asked_for_and_no_step_is_taken_across_a_gap(fit, tmp_path):
    paused = recording(100).filter(~pl.col("time_s").is_between(3.005, 4.995))
    paused.write_csv(tmp_path / "a.csv")
    steps = fit(tmp_path / "a.csv", resample=10).read(tmp_path / "a.csv")
    assert steps.unbroken().lengths.tolist() == [31, 70]
    assert steps.values[:, 0] == pytest.approx(np.sin(steps.times))


def test_a_rate_that_fps_gave_is_not_replaced_by_the_files_own(fit):
    assert fit(recording(50), fps=2).read(recording(50)).lengths.tolist() == [600]


def test_data_without_times_is_resampled_as_the_training_data_was(fit):
    untimed = recording(100).drop("time_s")
    run = fit(untimed, fps=100, resample=10)
    assert run.read(untimed[:600]).lengths.tolist() == [60]


def test_skipped_frames_are_masked_steps_so_speeds_and_durations_stay_right(fit, tmp_path):
    frames = np.array([n for n in range(300) if not 20 <= n % 50 < 24])
    points = {
        "nose.x": 2.0 * frames + 40,
        "nose.y": 0 * frames,
        "tail.x": 2.0 * frames,
        "tail.y": 0 * frames,
    }
    pl.DataFrame({"frame_idx": frames, **points}).write_csv(path := tmp_path / "a.csv")
    run = fit(path, align="nose,tail", fps=30)
    speed = run.read(path).columns()["speed_forward"]
    assert np.flatnonzero(~np.isnan(speed)).tolist() == frames.tolist()
    assert speed[frames] == pytest.approx(0.05)
    found = run.segment(path)
    assert found.times.tolist() == frames.tolist()
    assert found.bouts().seconds.sum() == pytest.approx(10)
