"""Runs `seqdis train` as a user would, and keeps what it printed and what it cost."""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Cost(NamedTuple):
    """CPU seconds over all threads, and peak resident GB, mapped files included."""

    seconds: float
    peak: float

    def __str__(self) -> str:
        return f"{self.seconds:.{1 if self.seconds > 2 else 2}f} s, {self.peak:.2f} GB"


def arguments(description: str | None, seeds: int) -> argparse.ArgumentParser:
    """Return the options that the benchmarks of policies share."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    data = os.environ.get("SEQDIS_DATA", "../shared/data")
    parser.add_argument("--data", type=Path, default=Path(data), help="the folder of real data")
    return parser


def measured_process(command: list[str], **options: Any) -> tuple[bytes, Cost]:
    """Return what a process printed, and what it cost. `options` are those of `Popen`."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(command)}")
    # Linux counts the peak in KiB, and macOS in bytes.
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return printed, Cost(usage.ru_utime + usage.ru_stime, peak)


def measured_training(folder: Path, *options: object) -> dict[str, Any]:
    """Return the command's JSON, with `cpu_seconds` and `peak_gb`. A finished run is reused."""
    record = folder.with_name(f"{folder.name}.json")
    if not record.exists():
        command = [sys.executable, "-m", "seqdis.cli", "train", *map(str, options)]
        command += ["--out", str(folder), "--overwrite", "--json"]
        printed, cost = measured_process(command)
        spent = {"cpu_seconds": cost.seconds, "peak_gb": cost.peak}
        record.write_text(json.dumps(json.loads(printed) | spent))
    return json.loads(record.read_text())


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def summaries(scores: Iterable[tuple[str, str, float]], digits: int) -> dict[str, str]:
    """Spell each row's measures as mean ± deviation, given every (row, measure, value)."""
    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row, measure, value in scores:
        table[row][measure].append(value)
    return {
        row: "; ".join(
            f"{name} {np.mean(values):.{digits}f} ± {np.std(values):.{digits}f}"
            for name, values in measures.items()
        )
        for row, measures in table.items()
    }


def cost_of(*results: dict[str, Any]) -> str:
    """Spell the most CPU time and memory that any of the runs took."""
    seconds, peak = (max(result[key] for result in results) for key in ("cpu_seconds", "peak_gb"))
    return f"{seconds:.0f} s, {peak:.1f} GB"
