"""The `favae` preset on the paper's four trajectory sets."""

from favae_runs import (
    COLUMNS,
    cpu_seconds,
    metric,
    on_column,
    parser,
    print_table,
    runs_of,
    spread,
    unpacked,
)


def main() -> None:
    arguments = parser(__doc__, seeds=5)
    arguments.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    options = arguments.parse_args()
    cells = []
    for column in options.columns:
        runs = runs_of(options, "favae", on_column(column))
        cells.append(
            {
                "MIG": spread(metric(runs, "mig")),
                "MIG by seed": " ".join(f"{mig:.2f}" for mig in metric(runs, "mig")),
                "Rec": spread(metric(runs, "reconstruction_error"), ".5f"),
                "Packed runs": len(runs) - len(unpacked(runs)),
                "Factors with a latent of their own": spread(
                    metric(runs, "separate_factors"), ".1f"
                ),
                "Active latents": spread(metric(runs, "active_latents"), ".1f"),
                "`mig_binned`": spread(metric(runs, "mig_binned")),
                "DCI disentanglement": spread(metric(runs, "dci_disentanglement")),
                "SAP": spread(metric(runs, "sap")),
                "CPU seconds a run": cpu_seconds(runs),
            }
        )
    rows = [[name, *(cell[name] for cell in cells)] for name in cells[0]]
    print_table(["", *options.columns], rows)


if __name__ == "__main__":
    main()
