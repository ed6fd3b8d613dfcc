"""CPU time and memory of reading a table and of `segment`, at 100,000 and 1,000,000 rows.

Each size is measured in a process of its own, after a small file has paid for the imports.
Starting up would otherwise hide how the time grows.
"""

import contextlib
import io
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from measured import print_header, print_row

from seqdis.cli.app import build_app

ROWS = (1_000, 100_000, 1_000_000)
MOST_TIMES, MOST_GB = 12, 2
_PARTS = {"nose": 1, "ear": 0.6 + 0.2j, "left": 0.4j, "right": -0.4j, "hip": -0.6, "tail": -1}


def write_sensors(path: Path, rows: int) -> None:
    """One recording of six channels, dated at 50 Hz, whose rhythm changes every four seconds."""
    random = np.random.default_rng(0)
    state = random.integers(4, size=rows // 200).repeat(200)
    waves = np.sin((0.1 + 0.2 * state).cumsum()[:, None] + np.arange(6)) * (1 + state[:, None])
    table = pl.DataFrame(waves + random.normal(0, 0.1, waves.shape), list("abcdef"))
    dates = np.datetime64("2024-03-01") + np.arange(rows) * np.timedelta64(20, "ms")
    label = np.array(["sit", "walk", "run", "jump"])[state]
    table.with_columns(time=dates, label=label).write_csv(path, float_precision=5)


def write_poses(path: Path, rows: int) -> None:
    """One animal of six parts, with all the digits that DeepLabCut writes. 5% are unsure."""
    random = np.random.default_rng(0)
    heading = np.exp(1j * random.normal(0, 0.1, rows).cumsum())
    columns: list[Any] = [np.arange(rows)]
    for place in _PARTS.values():
        point = heading.cumsum() + 20 * place * heading + random.normal(size=2 * rows).view(complex)
        columns += [point.real, point.imag, random.random(rows) ** (1 / 6)]
    with path.open("wb") as file:
        parts = "".join(f",{part}" * 3 for part in _PARTS)
        file.write(
            f"scorer{',net' * 18}\nbodyparts{parts}\ncoords{',x,y,likelihood' * 6}\n".encode()
        )
        pl.DataFrame(columns).write_csv(file, include_header=False)


def seconds_of(*arguments: object) -> float:
    """Return the CPU time of `seqdis …`."""
    started = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        build_app()(list(map(str, arguments)), standalone_mode=False)
    return time.process_time() - started


def cost(command: tuple[object, ...], opening: Path, file: Path) -> tuple[float, float]:
    """Return the CPU seconds and the peak GB of a command on `file`."""
    seconds_of(*command, opening)
    seconds = seconds_of(*command, file)
    # Linux counts the peak in KiB, and macOS in bytes.
    unit = 1 if sys.platform == "darwin" else 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    """Call in a fresh process, so that no other work counts towards its memory."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def measure(name: str, write: Callable[[Path, int], None], folder: Path) -> bool:
    """Print the rows of one kind of table, and return whether they meet the target."""
    files, run = [folder / f"{rows}.csv" for rows in ROWS], folder / "run"
    for file, rows in zip(files, ROWS, strict=True):
        apart(write, file, rows)
    # What segment costs does not depend on how long the model trained.
    apart(seconds_of, "train", "--data", files[0], "--policies", 4, "--steps", 5, "--out", run)
    commands = {
        "data inspect": ("data", "inspect"),
        "segment": ("segment", run, "--device", "cpu", "--out", folder / "out.csv", "--data"),
    }
    within = True
    for title, command in commands.items():
        (small, _), (large, peak) = (apart(cost, command, files[0], file) for file in files[1:])
        table = f"{name}, {files[-1].stat().st_size / 1e6:.0f} MB"
        figures = f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}", f"{peak:.2f} GB"
        print_row(table, f"`{title}`", *figures)
        within &= large <= MOST_TIMES * small and peak <= MOST_GB
    return within


def main() -> None:
    print_header("Table", "Command", *(f"{rows:,} rows" for rows in ROWS[1:]), "Ratio", "Peak")
    within = True
    for name, write in (("sensors", write_sensors), ("poses", write_poses)):
        with tempfile.TemporaryDirectory() as scratch:
            within &= measure(name, write, Path(scratch))
    if not within:
        raise SystemExit(f"Past the target of {MOST_TIMES} times the time, within {MOST_GB} GB.")


if __name__ == "__main__":
    main()
