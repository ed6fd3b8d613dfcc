"""Figure 5 of the FAVAE paper: MIG and Rec against β, with and without C."""

import numpy as np
from favae_runs import COLUMNS, metric, paper_preset, parser, print_table, runs_of, spread
from matplotlib.figure import Figure

CURVES = {"with C": ({}, "tab:blue"), "C = 0": ({"model.capacity": "false"}, "tab:red")}
PANELS = {"mig": ("MIG", "linear", ".2f"), "reconstruction_error": ("Rec", "log", ".3f")}


def main() -> None:
    arguments = parser(__doc__, seeds=5)
    arguments.add_argument("--column", choices=COLUMNS, default="Wavy 100")
    arguments.add_argument("--betas", type=float, nargs="+", default=[0.875, 3.5, 14, 56])
    options = arguments.parse_args()
    figure = Figure(figsize=(8, 3), layout="constrained")
    panels = figure.subplots(1, len(PANELS))
    rows = []
    for curve, (settings, colour) in CURVES.items():
        cells = [
            runs_of(options, paper_preset(options.column), {**settings, "model.beta": float(beta)})
            for beta in options.betas
        ]
        for axes, (name, (title, scale, form)) in zip(panels, PANELS.items(), strict=True):
            values = np.array([metric(runs, name) for runs in cells])
            axes.plot(options.betas, values.mean(1), "o-", color=colour, label=curve)
            axes.fill_between(options.betas, values.min(1), values.max(1), color=colour, alpha=0.15)
            axes.set(xscale="log", yscale=scale, xlabel="β", ylabel=title)
            rows.append([f"{title}, {curve}", *(spread(row, form) for row in values.tolist())])
    panels[0].legend(frameon=False)
    figure.suptitle(f"{options.column}: mean and range of {options.seeds} seeds")
    figure.savefig(options.out / "favae-figure-5.png", dpi=110)
    print_table(["β", *(f"{beta:g}" for beta in options.betas)], sorted(rows))


if __name__ == "__main__":
    main()
