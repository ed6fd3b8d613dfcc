"""Policies and styles of families of rhythms, and whether generation keeps and takes a style.

A run with default settings, K included, trains on 300 sequences and is scored on 300 new ones.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from favae_runs import print_table
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr
from sklearn.metrics.cluster import contingency_matrix
from style_families import SET_ASIDE, TUNING, Family

from seqdis.core import Run, load, train
from seqdis.core.data.sequences import Array

FAMILIES = TUNING | SET_ASIDE
SEQUENCES, NEW_STEPS, SETTLING = 300, 96, 16


def properties_of(series: Array, family: Family, kind: int) -> dict[str, Array]:
    """Measure generated series (N, T, C) of a known kind, with no help from the model."""
    pure = np.array(family.kinds[kind](np.linspace(0, 2 * np.pi, 1000)))
    size, first = series.std(1) / pure.std(1), series[..., 0]
    spectrum = np.abs(np.fft.rfft(first - first.mean(1, keepdims=True), 4096))
    return {
        "tempo": spectrum.argmax(1),
        "size": size[:, 0],
        "height": size[:, -1],
        "offset": first.mean(1) - pure[0].mean() * size[:, 0],
    }


def continued(run: Run, series: Array, policy: int, context: int, style: str = "") -> Array:
    new = run.generate(series, policy=policy, length=NEW_STEPS, context=context, style=style)
    return np.asarray(new)[:, SETTLING:]


def scores(run: Run, family: Family, context: int) -> Iterator[float]:
    """Yield the accuracy; and the lowest that is found, kept, obeyed and set."""
    series, kinds, truth = family.draw(SEQUENCES, seed=1)
    codes = run.encode(series).arrays_by_name()
    counts = contingency_matrix(kinds, codes["policy"])
    pairs = np.transpose(linear_sum_assignment(-counts))
    yield counts[*pairs.T].sum() / SEQUENCES
    on = np.flatnonzero(run.style_names)
    ranks = [[spearmanr(own, codes["mean"][:, z]).statistic for z in on] for own in truth.values()]
    rows, latents = linear_sum_assignment(-np.abs(ranks))
    yield np.abs(ranks)[rows, latents].min() * (len(rows) == len(truth))
    kept, obeyed, taken = [], [], []
    for kind, policy in pairs.tolist():
        others = kinds != kind
        found = properties_of(new := continued(run, series[others], policy, context), family, kind)
        kept += [spearmanr(own[others], found[name]).statistic for name, own in truth.items()]
        obeyed.append(np.mean(run.encode(new).arrays_by_name()["policy"] == policy))
        for name, latent in zip(truth, on[latents].tolist(), strict=False):
            values = np.linspace(-1.5, 1.5, 5)
            asked = (f"{latent}={value}" for value in values)
            new = np.concatenate([continued(run, series[:20], policy, context, z) for z in asked])
            taken.append(spearmanr(values.repeat(20), properties_of(new, family, kind)[name])[0])
    yield from (min(kept), min(obeyed), min(taken))


def row(name: str, seed: int, options: argparse.Namespace) -> list[object]:
    folder, family = options.out / "-".join([name, *options.set, str(seed)]), FAMILIES[name]
    seconds = folder.with_name(f"{folder.name}.seconds")
    if not seconds.exists():
        settings, start = dict(each.split("=", 1) for each in options.set), time.process_time()
        data = family.draw(SEQUENCES, seed=0)[0]
        train(data=data, seed=seed, settings=settings, out=folder, overwrite=True)
        seconds.write_text(f"{time.process_time() - start:.0f}")
    run = load(folder)
    figures = (f"{each:.2f}" for each in scores(run, family, options.context))
    names = ", ".join(filter(None, run.style_names))
    return [name, seed, run.model.policies, names, *figures, seconds.read_text()]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--out", type=Path, default=Path("runs/styles"))
    arguments.add_argument("--seeds", type=int, default=1)
    arguments.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    arguments.add_argument("--context", type=int, default=32)
    arguments.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    head = "Family", "Seed", "K", "Latents", "Accuracy", "Found", "Kept", "Obeyed", "Set", "CPU s"
    cells = ((name, seed) for name in options.families for seed in range(options.seeds))
    print_table(head, (row(*cell, options) for cell in cells))


if __name__ == "__main__":
    main()
