"""The `favae` preset beyond the paper: families of signals, and sets of the UCR and UEA archives.

A run trains on the usual split, and is scored on all sequences. Runs are kept under `--out`.
"""

import argparse
import statistics
import time
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import recording_baselines as baselines
from factor_families import SET_ASIDE, TUNING
from favae_runs import print_table, spread
from recordings import agreement

from seqdis.core import Registry, Run, Sequences, load, train
from seqdis.core.config.resolve import resolve_data
from seqdis.core.reading.dataset import open_dataset

FAMILIES = TUNING | SET_ASIDE
# As the `aeon` package bundles them. The last two were set aside.
ARCHIVES = [
    "ACSF1",
    "ArrowHead",
    "BasicMotions",
    "ItalyPowerDemand",
    "JapaneseVowels",
    "OSULeaf",
    "GunPoint",
    "PickupGestureWiimoteZ",
]


def runs(name: str, data: Sequences, options: argparse.Namespace) -> Iterator[tuple[Run, float]]:
    """Yield each seed's run, and the CPU seconds that it took."""
    settings = dict(assignment.split("=", 1) for assignment in options.set)
    for seed in range(options.seeds):
        folder = options.out / "-".join([name, *options.set, str(seed)])
        seconds = folder.with_name(f"{folder.name}.seconds")
        if not seconds.exists():
            start = time.process_time()
            train("favae", data=data, seed=seed, settings=settings, out=folder, overwrite=True)
            seconds.write_text(str(time.process_time() - start))
        yield load(folder), float(seconds.read_text())


def family_row(name: str, options: argparse.Namespace) -> list[str]:
    family = FAMILIES[name]
    data = family.sequences(options.continuous)
    trained, seconds = zip(*runs(f"{name}-{len(data)}", data, options), strict=True)
    found = [run.evaluate(data).metrics for run in trained]
    return [
        name,
        ", ".join(family.factors),
        spread([each["mig"] for each in found]),
        " ".join(f"{each['separate_factors']:.0f}" for each in found),
        " ".join(f"{each['active_latents']:.0f}" for each in found),
        f"{statistics.fmean(seconds):.0f}",
    ]


def read(files: list[Path]) -> Sequences:
    registry = Registry.installed()
    configs = (resolve_data({"data.source": str(file)}, registry) for file in files)
    parts = [open_dataset(config, registry).sequences for config in configs]
    arrays = [array for part in parts for array in part.arrays()]
    return Sequences.from_arrays(arrays, np.concatenate([part.labels for part in parts]))


def real_row(name: str, data: Sequences, options: argparse.Namespace) -> list[str]:
    labels = np.asarray(data.labels)
    count, scores = len(np.unique(labels)), []
    trained, seconds = zip(*runs(name, data, options), strict=True)
    for seed, run in enumerate(trained):
        raw = baselines.resampled(baselines.standardised(run, data))
        features = {"codes": run.encode(data).arrays_by_name()["mean"], "raw": raw}
        found = {way: baselines.k_means(each, count, seed) for way, each in features.items()}
        scores.append([value for _, kind, value in agreement(labels, found) if kind == "accuracy"])
    codes, raw = np.array(scores).T.tolist()
    gain = 100 * (statistics.fmean(codes) - statistics.fmean(raw))
    sizes = f"{len(data)}, {count}"
    return [name, sizes, spread(codes), spread(raw), f"{gain:+.0f}", f"{max(seconds):.0f}"]


def family_parser(
    description: str | None, families: Collection[str], out: str, seeds: int
) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--out", type=Path, default=Path(out))
    arguments.add_argument("--seeds", type=int, default=seeds)
    arguments.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments.add_argument("--families", nargs="*", choices=families, default=list(families))
    arguments.add_argument(
        "--continuous", type=int, default=0, help="draw so many sequences, in place of a grid"
    )
    return arguments


def main() -> None:
    arguments = family_parser(__doc__, FAMILIES, "runs/favae-other-data", seeds=3)
    arguments.add_argument("--aeon", type=Path, help="the folder aeon/datasets/data")
    arguments.add_argument("--archives", nargs="*", default=ARCHIVES)
    arguments.add_argument("--files", nargs="*", type=Path, default=[], help="more labelled sets")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    head = ["Family", "Factors", "MIG", "With a latent of their own", "Active latents", "CPU s"]
    print_table(head, (family_row(name, options) for name in options.families))
    sets = {file.stem: [file] for file in options.files}
    for name in options.archives if options.aeon else []:
        sets[name] = [options.aeon / name / f"{name}_{part}.ts" for part in ("TRAIN", "TEST")]
    head = ["Set", "Sequences, classes", "On the codes", "On the raw series", "Points", "CPU s"]
    print_table(head, (real_row(name, read(files), options) for name, files in sets.items()))


if __name__ == "__main__":
    main()
