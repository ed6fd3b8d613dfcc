"""What a run or a sweep left in its folder, and whether its data is still there."""

import json
from pathlib import Path
from typing import Any

from seqdis.core import Findings, InputError, Run
from seqdis.core.config.resolve import IN_MEMORY
from seqdis.core.evaluation import stored_evaluation
from seqdis.core.storage.folder import LOG, RunFolder
from seqdis.core.sweep.results import RECORD
from seqdis.core.training.refine import refinable


def findings_of(run: Run, otherwise: Findings | None = None) -> Findings:
    """Return the stored evaluation. A run that was trained from Python has none, and gets one."""
    return stored_evaluation(run) or otherwise or run.evaluate()


def log_of(run: Run) -> list[dict[str, Any]]:
    """Return the lines of `metrics.jsonl`, or none if it was deleted."""
    folder = RunFolder(run.path)
    return folder.read_log() if folder.has(LOG) else []


def is_sweep(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def sweep_record(folder: Path) -> dict[str, Any]:
    """Return `sweep.json`. Each run gains its `name`, its single `numbers` and `chosen`."""
    if not is_sweep(folder):
        raise InputError(f"{folder} is not a sweep: it has no {RECORD}.")
    try:
        record = dict(json.loads((folder / RECORD).read_bytes()))
        for run in record.get("runs", []):
            named = {"agreement": run["agreement"], **run["metrics"]}
            run["numbers"] = {k: v for k, v in named.items() if isinstance(v, int | float)}
            run["name"] = Path(run["run"]).relative_to(record["out"]).as_posix()
            run["chosen"] = run["run"] == record["best"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / RECORD} is damaged: {error!r}.") from error
    if "runs" not in record:
        raise InputError(f"The sweep in {folder} did not finish. Repeat its command to go on.")
    return record


def is_refinable(run: Run) -> bool:
    try:
        refinable(run)
    except InputError:
        return False
    return True


def source_files(run: Run) -> str | None:
    """Return the path that a run was trained on, if it is still there."""
    source = run.config.data.source
    return source if not run.registry.find("dataset", source) and Path(source).exists() else None


def required_source(run: Run) -> str:
    """Return the dataset or path that a run was trained on, or refuse if it is gone."""
    source = run.config.data.source
    if source == IN_MEMORY:
        raise InputError(f"{run.path} was trained on data from Python. Name the data with --data.")
    if not (run.registry.find("dataset", source) or source_files(run)):
        raise InputError(f"{run.path} was trained on {source}, which is gone. Name it with --data.")
    return source
