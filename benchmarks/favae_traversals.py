"""Figures 3, 6 and 7 of the FAVAE paper: one latent varied at a time.

Each shows the run that agrees most with the other seeds, so no label chooses it.
"""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from favae_runs import metric, on_column, parser, print_table, runs_of, spread
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seqdis.core import load, write
from seqdis.core.sweep import SweepRun

POINTS = 9


def chosen(runs: Sequence[SweepRun]) -> SweepRun:
    return max(runs, key=lambda run: run.agreement or 0.0)


def panels_of(name: str, run: SweepRun) -> dict[str, Any]:
    """Return the decoded paths (POINTS, T, 2) of each active latent, under a title."""
    trained = load(run.path)
    # A model of single points ranges over points, and has no trajectory factors to be named after.
    pointwise = name == "β-VAE"
    data = np.asarray(trained.read())
    traversal = trained.traverse(data.reshape(-1, 1, 2) if pointwise else data, points=POINTS)
    paths = np.asarray(traversal.sequences).reshape(len(traversal.latents), POINTS, -1, 2)
    details = run.findings.details
    best = dict(zip(details["factor_names"], details["best_latent"], strict=True))
    named = {} if pointwise else best
    titles = [
        f"{name} z_{latent}\n" + ", ".join(factor for factor, z in named.items() if z == latent)
        for latent in traversal.latents
    ]
    return dict(zip(titles, paths, strict=True))


def draw_paths(axes: Axes, paths: Any) -> None:
    for path, colour in zip(paths, colormaps["viridis"](np.linspace(0, 0.95, POINTS)), strict=True):
        axes.plot(*path.T, color=colour, linewidth=1, marker="o", markevery=[-1], markersize=3)


def trajectory_figure(
    options: argparse.Namespace, number: int, runs: Mapping[str, SweepRun]
) -> None:
    panels = {k: v for name, run in runs.items() for k, v in panels_of(name, run).items()}
    figure = Figure(figsize=(1.9 * (len(panels) + 1), 2.6), layout="constrained")
    first, *others = figure.subplots(1, len(panels) + 1, sharex=True, sharey=True)
    data = np.asarray(load(runs["FAVAE"].path).read())
    first.plot(*data.T, color="grey", linewidth=0.4, alpha=min(1, 60 / len(data)))
    first.set_title("Data\n", fontsize=9)
    for axes, (title, paths) in zip(others, panels.items(), strict=True):
        draw_paths(axes, paths)
        axes.set_title(title, fontsize=9)
    figure.savefig(options.out / f"favae-figure-{number}.png", dpi=100)


def sprites_figure(options: argparse.Namespace) -> None:
    preset = "favae-paper-sprites" if options.paper else "favae"
    runs = runs_of(options, preset, {"data.source": "sprites", "data.root": options.sprites})
    best = chosen(runs)
    write(load(best.path).traverse(points=5), options.out / "favae-figure-7.gif")
    names, active = (best.findings.details[key] for key in ("factor_names", "active"))
    matrix = np.array(best.findings.details["information_matrix"])[:, active]
    print_table(
        [f"Seed {best.seed}", *(f"z_{latent}" for latent in active)],
        [[name, *(f"{v:.2f}" for v in row)] for name, row in zip(names, matrix, strict=True)],
    )
    scores = "separate_factors", "mig", "explained_variance"
    print_table(
        ["Seed", *scores, "CPU seconds"],
        [
            [
                run.seed,
                *(spread(metric([run], name), ".3g") for name in scores),
                round(run.findings.details["cpu_seconds"]),
            ]
            for run in runs
        ],
    )


def main() -> None:
    arguments = parser(__doc__, seeds=5)
    arguments.add_argument("figures", type=int, nargs="+", choices=(3, 6, 7))
    arguments.add_argument("--sprites", help="the folder of sprite sheets, for Figure 7")
    arguments.add_argument("--paper", action="store_true", help="Figure 7 by the paper's method")
    options = arguments.parse_args()
    if 7 in options.figures and not options.sprites:
        arguments.error("Figure 7 needs --sprites.")
    if 3 in options.figures:
        presets = {"β-VAE": "beta-vae", "FAVAE": "favae"}
        data = on_column("Reaching 100")
        runs = {name: chosen(runs_of(options, preset, data)) for name, preset in presets.items()}
        trajectory_figure(options, 3, runs)
    if 6 in options.figures:
        run = chosen(runs_of(options, "favae", on_column("Wavy 1000")))
        trajectory_figure(options, 6, {"FAVAE": run})
    if 7 in options.figures:
        sprites_figure(options)


if __name__ == "__main__":
    main()
