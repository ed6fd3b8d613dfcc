"""A table, a video and a stored run, from end to end.

CI repeats these on the newest Python and on the lowest bounds, so they import no development tool
but pytest.
"""

import numpy as np
import polars as pl
import pytest
from films import ramp, write_video
from released import stored_runs
from toys import TINY

from seqdis.core import load

SMALL = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]


def test_a_table_is_trained_on_segmented_and_reported(command, tmp_path):
    values = (
        np.random.default_rng(0).normal(size=(400, 2)) + 9 * (np.arange(400) // 50 % 2)[:, None]
    )
    table = pl.DataFrame(values, ["a", "b"]).with_columns(time=np.arange(400) / 10)
    table.write_csv(tmp_path / "mine.csv")
    run = command("train", "--data", "mine.csv", "--policies", 2, "--steps", 2, *SMALL, "--json")
    folder = tmp_path / run.json["run"]
    assert "could not be made" not in (folder / "report.html").read_text(encoding="utf-8")
    for name, read in (("steps.csv", pl.read_csv), ("steps.parquet", pl.read_parquet)):
        assert command("segment", folder, "--data", "mine.csv", "--out", name).status == 0
        steps = read(tmp_path / name)
        assert steps["time"].to_list() == table["time"].to_list()
        np.testing.assert_allclose(steps["p_0"] + steps["p_1"], 1, rtol=1e-5)


def test_a_video_with_latin_1_tags_is_read_and_written(command, tmp_path):
    path = write_video(tmp_path / "a.mov", 7 * ramp(9), codec="mpeg4")
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    for source, out in ((path, "x.npz"), (path, "x.mp4"), ("x.mp4", "again.npz")):
        assert command("data", "export", source, "--out", out).status == 0
    np.testing.assert_allclose(np.load("x.npz")["x"][0], 7 * ramp(9)[..., 0], atol=6)
    assert np.load("again.npz")["x"].shape[:2] == (1, 9)


@pytest.mark.parametrize("name", ["pdvae-video", "favae-series"])
def test_a_stored_run_gives_its_outputs(name):
    stored_runs.check_outputs(load(stored_runs.FOLDER / name), stored_runs.RUNS[name])
