"""The `favae` preset beyond the paper: noisy synthetic factors."""

import argparse
import tempfile
from typing import Any

import numpy as np
from favae_runs import print_table, spread

from seqdis.core import Sequences, train

TIME = np.linspace(0, 1, 64)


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


def scores(data: Sequences, seed: int) -> dict[str, float]:
    """Train on the usual split, then score all sequences."""
    with tempfile.TemporaryDirectory() as folder:
        metrics = train("favae", data=data, seed=seed, out=folder).evaluate(data).metrics
    return {name: metrics[name] for name in ("mig", "separate_factors", "active_latents")}


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    sets = {"sinusoids": sinusoids(), "bumps": bumps()}
    for name, data in sets.items():
        runs = [scores(data, seed) for seed in range(options.seeds)]
        by_measure = {measure: [run[measure] for run in runs] for measure in runs[0]}
        print_table(
            [name, "Mean", "By seed"],
            [[k, spread(v, ".3f"), " ".join(f"{x:.3g}" for x in v)] for k, v in by_measure.items()],
        )


if __name__ == "__main__":
    main()
