"""What the FAVAE benchmarks share: their options, their runs and their tables.

Runs are kept under `--out`, so a benchmark resumes, and reuses what another has trained.
"""

import argparse
import statistics
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from seqdis.core import Factors, Run, Sequences, train
from seqdis.core.config.settings import parse_assignments
from seqdis.core.sweep import SweepRun, sweep

COLUMNS = {
    "Reaching 100": ("reaching", 100),
    "Reaching 1000": ("reaching", 1000),
    "Wavy 100": ("wavy-reaching", 100),
    "Wavy 1000": ("wavy-reaching", 1000),
}


def parser(description: str | None, seeds: int) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--out", type=Path, default=Path("runs/favae-benchmarks"))
    options.add_argument("--seeds", type=int, default=seeds)
    options.add_argument("--steps", type=int, help="train.steps, by default the preset's")
    options.add_argument("--jobs", type=int, help="runs at once, by default one for each core")
    options.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    return options


def paper_preset(column: str) -> str:
    return f"favae-paper-{column.lower().replace(' ', '-')}"


def on_column(column: str) -> dict[str, Any]:
    source, length = COLUMNS[column]
    return {"data.source": source, "data.length": length}


def runs_of(
    options: argparse.Namespace, preset: str, settings: Mapping[str, Any], seeds: int | None = None
) -> list[SweepRun]:
    """Train, or find, the runs of one cell of a table. A failed run stops the benchmark."""
    asked = dict(settings) | _changes(options)
    parts = (f"{key.split('.')[1]}={Path(str(asked[key])).name}" for key in sorted(asked))
    folder = options.out / preset / ",".join(parts)
    count = seeds or options.seeds
    runs = sweep(preset, seeds=count, settings=asked, out=folder, jobs=options.jobs).runs
    for run in runs:
        if run.error:
            raise SystemExit(f"{run.path}: {run.error}")
    return runs


def runs_on(options: argparse.Namespace, name: str, data: Sequences) -> list[Run]:
    """Train, or find, the runs of `favae` on data in memory."""
    changes = _changes(options)
    folder = options.out / ",".join([name, *map("{}={}".format, changes, changes.values())])
    folders = [folder / f"seed-{seed}" for seed in range(options.seeds)]
    return [
        train("favae", data=data, seed=seed, settings=changes, out=out, resume=out.exists())
        for seed, out in enumerate(folders)
    ]


def factors_of(run: Run, data: Sequences) -> Factors:
    codes = run.encode(data)
    assert isinstance(codes, Factors)
    return codes


def _changes(options: argparse.Namespace) -> dict[str, Any]:
    steps = {"train.steps": options.steps} if options.steps else {}
    return steps | parse_assignments(options.set)


def metric(runs: Iterable[SweepRun], name: str) -> list[float]:
    return [run.findings.metrics[name] for run in runs]


def unpacked(runs: Iterable[SweepRun]) -> list[SweepRun]:
    """The paper leaves out the runs in which one latent is the best for every factor."""
    return [run for run in runs if not run.findings.details["packed"]]


def cpu_seconds(runs: Iterable[SweepRun]) -> str:
    return f"{statistics.fmean(run.findings.details['cpu_seconds'] for run in runs):.0f}"


def spread(values: Sequence[float], form: str = ".2f") -> str:
    """Write the mean and the sample deviation."""
    deviation = f" ± {statistics.stdev(values):{form}}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):{form}}{deviation}" if values else "–"


def print_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([head, ["---"] * len(head)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print(flush=True)
