"""Memory and time of the commands on one long recording: 6 channels at 100 Hz, in five states.

One state fills 1% of the time. A week, `--rows 60000000`, needs 12 GB of disk as CSV.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from seqdis.core.data.sequences import Array

EARLIER = "eac78de"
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


def cost_of(*arguments: object, sources: str | None = None) -> Cost:
    """Return the CPU time and the peak resident memory of a command, mapped files included."""
    command = [sys.executable, "-m", "seqdis.cli", *map(str, arguments), "--overwrite"]
    environment = os.environ | ({"PYTHONPATH": sources} if sources else {})
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    # Linux counts the peak in KiB, and macOS in bytes.
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Cost(usage.ru_utime + usage.ru_stime, peak)
