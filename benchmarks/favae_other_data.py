"""The `favae` preset beyond the paper: noisy synthetic factors, and k-means on real series."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from favae_runs import print_table, spread
from sklearn.cluster import KMeans

from seqdis.core import Factors, Sequences, train
from seqdis.seqvae.disentanglement import score_policies

TIME = np.linspace(0, 1, 64)
TABLES = ("japanese_vowels.csv", "libras.csv")


def noisy(labels: Any, values: Any, noise: float) -> Sequences:
    values = np.atleast_3d(values)
    return Sequences.from_array(
        values + np.random.default_rng(0).normal(0, noise, values.shape), labels
    )


def sinusoids() -> Sequences:
    """Six amplitudes, frequencies and offsets, each twice."""
    labels = np.array(list(np.ndindex(6, 6, 6, 2)))[:, :3]
    amplitude, frequency, offset = labels.T[..., None]
    wave = np.sin(2 * np.pi * (1 + 0.4 * frequency) * TIME)
    return noisy(labels, (0.5 + 0.3 * amplitude) * wave + 0.4 * offset - 1, 0.05)


def bumps() -> Sequences:
    """Eight places, and four widths, heights and slopes."""
    labels = np.array(list(np.ndindex(8, 4, 4, 4)))
    place, width, height, slope = labels.T[..., None]
    bump = np.exp(-0.5 * ((TIME - 0.2 - 0.085 * place) / (0.05 + 0.025 * width)) ** 2)
    return noisy(labels, (1 + 0.4 * height) * bump + (0.4 * slope - 0.6) * (TIME - 0.5), 0.02)


def scores(data: Sequences | Path, seed: int) -> dict[str, float]:
    """Train on the usual split, then score all sequences."""
    with tempfile.TemporaryDirectory() as folder:
        run = train("favae", data=data, seed=seed, out=folder)
        sequences = run.read(data)
        if isinstance(data, Sequences):
            metrics = run.evaluate(sequences).metrics
            return {name: metrics[name] for name in ("mig", "separate_factors", "active_latents")}
        codes = run.encode(sequences)
    assert sequences.labels is not None and isinstance(codes, Factors)
    means = KMeans(len(np.unique(sequences.labels)), n_init=10, random_state=seed)
    clusters = means.fit_predict(codes.mean[:, codes.active])
    metrics = score_policies(clusters, sequences.labels).metrics
    return {"k-means accuracy": metrics["policy_accuracy"], "NMI": metrics["policy_nmi"]}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--tables", type=Path, help=f"the folder of {' and '.join(TABLES)}")
    options = arguments.parse_args()
    sets: dict[str, Sequences | Path] = {"sinusoids": sinusoids(), "bumps": bumps()}
    if options.tables:
        sets = {name: options.tables / name for name in TABLES} | sets
    for name, data in sets.items():
        runs = [scores(data, seed) for seed in range(options.seeds)]
        by_measure = {measure: [run[measure] for run in runs] for measure in runs[0]}
        print_table(
            [name, "Mean", "By seed"],
            [[k, spread(v, ".3f"), " ".join(f"{x:.3g}" for x in v)] for k, v in by_measure.items()],
        )


if __name__ == "__main__":
    main()
