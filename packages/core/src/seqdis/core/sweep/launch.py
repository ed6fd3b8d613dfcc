"""`sweep`: from a preset, seeds and a grid to a folder of runs and their tables."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import timedelta
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote

from seqdis.core.compute import ranks
from seqdis.core.compute.deferred import torch
from seqdis.core.compute.devices import choose_device
from seqdis.core.config.resolve import IN_MEMORY, as_stored, resolve_before_reading, to_settings
from seqdis.core.config.settings import Settings, gather
from seqdis.core.errors import InputError, TrainingError
from seqdis.core.reading.dataset import Data, source_name
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import RunFolder
from seqdis.core.sweep.jobs import Job, Outcome
from seqdis.core.sweep.results import (
    RECORD,
    Sweep,
    SweepRun,
    Variant,
    agreement_with_peers,
    write_record,
    write_tables,
)
from seqdis.core.sweep.workers import outcomes_of
from seqdis.core.training.destination import RUNS

_MAX_RUNS = 10_000
# A rank waits for all the runs of the slowest one.
_PATIENCE = timedelta(days=30)


def sweep(
    preset: str | None = None,
    *,
    seeds: int = 3,
    grid: Mapping[str, Sequence[Any]] | None = None,
    data: Data | None = None,
    policies: int | str | None = None,
    out: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    device: str | None = None,
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = 1,
    progress: Callable[[Path, str | None, int], None] | None = None,
    registry: Registry | None = None,
) -> Sweep:
    """Train every combination in `grid` with the seeds from 0. The rest is as in `train`.

    If `out` holds this sweep already it is continued, and may gain seeds or grid values.

    Args:
        grid: The values to try, by dotted key.
        jobs: Runs at once. None is one for each core, 10 on one GPU, and at most 4 for each of
            several. Above 1, and unless they share one GPU, they run in new processes that know
            the installed plugins only, and a script needs `if __name__ == "__main__"`.
            Under `torchrun` the ranks share the runs, and each takes one at a time.
        progress: Called after each run with its folder, its error if any, and the runs to come.

    Raises:
        InputError: An option or the data cannot be used.
        TrainingError: Every run failed.
    """
    named = {
        "preset": preset,
        "data.source": None if data is None else source_name(data),
        "model.policies": policies,
        "train.max_steps": steps,
        "train.device": device,
    }
    shared = gather(config, settings, named)
    points = _points(grid or {}, seeds, shared)
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}.")
    if registry is not None and jobs != 1:
        raise InputError("A registry of your own cannot reach other processes. Use jobs=1.")
    known = registry or Registry.installed()
    configs = [resolve_before_reading(shared | point, known) for point in points]
    cards = sorted({card for each in configs for card in _cards_for(each.train.device)})
    resolved = {
        _folder_name(point): to_settings(each) for point, each in zip(points, configs, strict=True)
    }
    in_memory = data if shared.get("data.source") == IN_MEMORY else None
    with ranks.joined(_PATIENCE):
        name, record = ranks.decide(lambda: _begin(out, configs[0].preset, resolved, known))
        folder = Path(name)
        plan = [
            [
                Job(
                    path=folder / _folder_name(point) / f"seed-{seed}",
                    settings=shared | point | {"train.seed": seed},
                    data=in_memory,
                )
                for seed in range(seeds)
            ]
            for point in points
        ]
        outcomes = outcomes_of([job for row in plan for job in row], jobs, cards, known, progress)
        variants = (_variant(point, row, outcomes) for point, row in zip(points, plan, strict=True))
        result = Sweep(path=folder, variants=tuple(variants))
        ranks.decide(lambda: _end(result, record, outcomes.values()))
    return result


def _cards_for(name: str) -> Sequence[int]:
    """Return the GPUs that the runs on this device may use."""
    if (device := choose_device(name)).type != "cuda":
        return []
    return [device.index] if name.startswith("cuda:") else range(torch.cuda.device_count())


def _begin(
    out: str | os.PathLike[str] | None,
    preset: str,
    resolved: Mapping[str, Settings],
    registry: Registry,
) -> tuple[str, dict[str, Any]]:
    try:
        folder = Path(out or RunFolder.fresh(RUNS, f"{preset}-sweep").path)
        record = {"configs": _with_earlier(folder, resolved, registry)}
        folder.mkdir(parents=True, exist_ok=True)
        write_record(folder, record)
    except OSError as error:
        raise InputError(f"{out or RUNS} cannot hold a sweep: {error}.") from error
    return str(folder), record


def _end(result: Sweep, record: dict[str, Any], outcomes: Collection[Outcome]) -> None:
    write_tables(result)
    if all(outcome.error for outcome in outcomes):
        # Nothing was learned, so other options may use the folder.
        write_record(result.path, {"configs": {}})
        kind = InputError if all(each.refused for each in outcomes) else TrainingError
        raise kind(f"Every run failed. The first: {result.runs[0].error}")
    write_record(result.path, result.as_json() | record)


def _points(grid: Mapping[str, Sequence[Any]], seeds: int, shared: Settings) -> list[Settings]:
    if "train.seed" in grid or "train.seed" in shared:
        raise InputError("A sweep sets train.seed itself. Give the number of seeds with --seeds.")
    count = seeds
    for key, values in grid.items():
        count *= len(values)
        if isinstance(values, str) or not values or len(set(map(str, values))) < len(values):
            raise InputError(f"The grid of {key} must list different values, not {values!r}.")
    if not 1 <= count <= _MAX_RUNS:
        raise InputError(f"A sweep has 1 to {_MAX_RUNS:,} runs, but seeds × grid is {count:,}.")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _folder_name(point: Settings) -> str:
    return ",".join(quote(f"{key}={value}", safe="=") for key, value in sorted(point.items()))


def _with_earlier(
    folder: Path, resolved: Mapping[str, Settings], registry: Registry
) -> dict[str, Any]:
    """Add the configs that the folder has to these. Refuse if it holds anything else."""
    configs = json.loads(json.dumps(resolved))
    if not (folder / RECORD).is_file():
        if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
            raise InputError(f"{folder} holds files that are not a sweep. Choose another --out.")
        return configs
    try:
        earlier = dict(json.loads((folder / RECORD).read_bytes())["configs"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / RECORD} is damaged: {error!r}.") from error
    for name in earlier.keys() & configs.keys():
        # Since an earlier release began the sweep, keys may have come or gone.
        kept = {key: value for key, value in earlier[name].items() if key in configs[name]}
        earlier[name] = json.loads(json.dumps(as_stored(kept, registry)))
        for key, value in configs[name].items():
            if key != "train.device" and earlier[name].get(key, value) != value:
                raise InputError(
                    f"{folder} holds a sweep with {key} = {earlier[name].get(key)}, not {value}. "
                    "Repeat its options to continue it, or choose another --out."
                )
    return earlier | configs


def _variant(point: Settings, jobs: Sequence[Job], outcomes: Mapping[Job, Outcome]) -> Variant:
    runs = []
    for seed, job in enumerate(jobs):
        outcome = outcomes[job]
        # With one seed, the other variants are all that a run can be compared with.
        others = [other for other in (jobs if len(jobs) > 1 else outcomes) if other is not job]
        peers = [codes for other in others if (codes := outcomes[other].codes) is not None]
        agreement = None if outcome.codes is None else agreement_with_peers(outcome.codes, peers)
        runs.append(
            SweepRun(
                path=job.path,
                seed=seed,
                findings=outcome.findings,
                agreement=agreement,
                error=outcome.error,
            )
        )
    return Variant(settings=point, runs=tuple(runs))
