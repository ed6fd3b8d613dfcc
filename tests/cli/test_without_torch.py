"""Finding policies in a series or in poses, and labelling by them, import no torch."""

import subprocess
import sys

import numpy as np
import polars as pl

from seqdis.core import load, train
from seqdis.core.data.windows import whole_batches

SCRIPT = """
import os, sys, traceback
from seqdis.cli.app import main

def refuse_torch(event, arguments):
    if event == "import" and arguments[0].partition(".")[0] == "torch":
        traceback.print_stack()
        os._exit(1)

sys.addaudithook(refuse_torch)
for command in sys.argv[1:]:
    try:
        main(command.split())
    except SystemExit as exit:
        assert not exit.code, (command, exit.code)
    # The first labels so few rows that nothing is worth compiling.
    assert command != sys.argv[1] or "numba" not in sys.modules

from seqdis.core import load
assert len(load("whole").segment([[0.5, 0.1, 0.2], [0.3, 0.4]]).policy) == 5
"""


def write_recordings(folder):
    """Four recordings of a wave, and of a body whose tail wags by it. Both are calm by turns."""
    random, steps = np.random.default_rng(0), np.arange(1200)
    wave = np.sin(steps * 0.9) * np.where(steps // 50 % 2, 1, 0.1)
    keys = {"sequence": np.repeat(list("abcd"), 300), "time": steps % 300 / 25}
    noisy = lambda values: values + random.normal(0, 0.02, len(steps))  # noqa: E731
    pl.DataFrame(keys | {"wave": noisy(wave)}).write_csv(folder / "series.csv")
    points = {"nose": (2, 0), "back": (0, 0), "tail": (-2, wave)}
    columns = {
        f"{part}_{axis}": noisy(at[i]) for part, at in points.items() for i, axis in enumerate("xy")
    }
    pl.DataFrame(keys | columns).write_csv(folder / "poses.csv")
    meta = {"sequence": list("abcd"), "animal": list("abcd"), "group": list("xxyy")}
    pl.DataFrame(meta).write_csv(folder / "meta.csv")
    events = {"sequence": list("abcd"), "time": [4.0, 6.0, 4.0, 6.0], "name": ["tone"] * 4}
    pl.DataFrame(events).write_csv(folder / "events.csv")


def test_labels_need_no_torch_and_equal_those_of_the_model(tmp_path):
    write_recordings(tmp_path)
    whole = train(data=tmp_path / "series.csv", policies=2, steps=1, out=tmp_path / "whole")
    commands = [
        "segment whole --data series.csv --out labels.csv",
        "train --data poses.csv --align nose,back --policies 2 --no-generator --out poses",
        "segment poses --data poses.csv --bouts --out bouts.csv",
        "segment whole --live",
        "compare poses --meta meta.csv --by group --unit animal --out groups.csv",
        "events whole --events events.csv --before 1s --after 1s --out shares.csv",
        "name poses 0=calm",
    ]
    rows = "".join((tmp_path / "series.csv").read_text().splitlines(True)[:100])
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *commands],
        cwd=tmp_path,
        input=rows,
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert "could not be made" not in done.stderr
    assert load(tmp_path / "poses").description.body

    given = whole.read(tmp_path / "series.csv")
    ((_, batch),) = whole_batches(given, whole.description, whole.device)
    path, probability = whole.model.policy_path(batch)
    written = pl.read_csv(tmp_path / "labels.csv")
    assert written["policy"].to_list() == path.flatten().tolist()
    sure = ~written["unsure"].to_numpy()
    np.testing.assert_allclose(
        written["p_0"].to_numpy()[sure], probability[..., 0].flatten()[sure], atol=1e-5
    )
