"""Memory and time of the commands on one long recording: 6 channels at 100 Hz, in five states.

One state fills 1% of the time. A week, `--rows 6000000 60000000`, takes 20 GB of disk as CSV.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from first_release import COMMIT, REPOSITORY, importing_from, unpacked
from measured import print_header, print_row

from seqdis.core.data.sequences import Array

RATE, CHANNELS, BOUT = 100, 6, 1000
SHARES = (0.4, 0.3, 0.2, 0.09, 0.01)
_PIECE = 500_000
_SHORT = 1000


class Cost(NamedTuple):
    seconds: float
    peak: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak:.2f} GB"


def states_of(rows: int) -> Array:
    """Return the state of each bout."""
    return np.random.default_rng(0).choice(len(SHARES), -(-rows // BOUT), p=SHARES)


def pieces(rows: int) -> Iterator[pl.DataFrame]:
    """Each state has a level and a rhythm of its own in every channel."""
    random, states = np.random.default_rng(1), states_of(rows)
    levels = random.normal(size=(len(SHARES), CHANNELS))
    periods = random.uniform(10, 100, (len(SHARES), CHANNELS))
    for first in range(0, rows, _PIECE):
        steps = np.arange(first, min(first + _PIECE, rows))
        state = states[steps // BOUT]
        values = levels[state] + np.sin(2 * np.pi * steps[:, None] / periods[state])
        values += 0.3 * random.normal(size=values.shape)
        channels = {f"x_{index}": column.round(4) for index, column in enumerate(values.T)}
        yield pl.DataFrame({"time_s": steps / RATE, **channels})


def recording(folder: Path, rows: int, suffix: str) -> Path:
    path = folder / f"rows-{rows}{suffix}"
    if not path.exists():
        with path.open("wb") as file:
            if suffix == ".npy":
                header = {"descr": "<f4", "fortran_order": False, "shape": (rows, CHANNELS)}
                np.lib.format.write_array_header_1_0(file, header)
            for index, piece in enumerate(pieces(rows)):
                if suffix == ".npy":
                    file.write(piece[:, 1:].to_numpy().astype("<f4").tobytes())
                else:
                    piece.write_csv(file, include_header=not index)
    return path


def cost_of(*arguments: object, out: Path, tree: Path = REPOSITORY) -> Cost:
    """Return the CPU time and the peak resident memory of a command, mapped files included."""
    command = [sys.executable, "-m", "seqdis.cli", *map(str, arguments), "--out", str(out)]
    shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=importing_from(tree)) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    # Linux counts the peak in KiB, and macOS in bytes.
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Cost(usage.ru_utime + usage.ru_stime, peak)


def rare_f1(bouts: pl.DataFrame, rows: int) -> float:
    """Score the policy that has most of the rare state's rows."""
    policy = bouts["value"].cast(pl.Int8).to_numpy().repeat(bouts["len"].to_numpy())
    rare = (states_of(rows) == len(SHARES) - 1).repeat(BOUT)[:rows]
    found = policy == np.bincount(policy[rare]).argmax()
    return float(2 * (found & rare).sum() / (found.sum() + rare.sum()))


def growth(folder: Path, sizes: list[int], suffix: str) -> None:
    print_header("Rows", "`train --no-generator`", "`segment`", "Policies", "F1 of the 1% state")
    for rows in sizes:
        data, run, out = recording(folder, rows, suffix), folder / "run", folder / "out.csv"
        trained = cost_of("train", "--data", data, "--no-generator", out=run)
        labelled = cost_of("segment", run, "--data", data, out=out)
        runs = pl.scan_csv(out).select(pl.col("policy").rle()).unnest("policy")
        found = runs.collect(engine="streaming")
        print_row(
            f"{rows:,}", trained, labelled, found["value"].n_unique(), f"{rare_f1(found, rows):.2f}"
        )


def speed(folder: Path, rows: int, rounds: int) -> None:
    """Each commit labels with a run of its own. How long that trained does not change its speed."""
    short, long = (recording(folder, size, ".csv") for size in (_SHORT, rows))
    sides = {
        COMMIT: (unpacked(folder), "--policies 5 --steps 5"),
        "this": (REPOSITORY, "--no-generator"),
    }
    print_header("Commit", f"`segment`, {_SHORT:,} rows", f"{rows:,} rows", "Rows a second")
    for name, (tree, options) in sides.items():
        run = folder / f"run-{name}"
        cost_of("train", "--data", long, *options.split(), out=run, tree=tree)
        labelling, out = ("segment", run, "--data"), folder / "out.csv"
        start, whole = (
            min(cost_of(*labelling, data, out=out, tree=tree) for _ in range(rounds))
            for data in (short, long)
        )
        print_row(name, start, whole, f"{rows / (whole.seconds - start.seconds):,.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--suffix", choices=[".csv", ".npy"], default=".csv")
    parser.add_argument("--speed", action="store_true", help=f"`segment` against {COMMIT}")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.speed:
            speed(Path(folder), options.rows[0], rounds=3)
        else:
            growth(Path(folder), options.rows, options.suffix)


if __name__ == "__main__":
    main()
