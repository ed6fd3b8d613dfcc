"""Table 1 of the FAVAE paper: MIG and Rec of the baselines and ablations, beside the paper's."""

import argparse

from favae_runs import (
    COLUMNS,
    metric,
    on_column,
    paper_preset,
    parser,
    print_table,
    runs_of,
    spread,
    unpacked,
)

from seqdis.core.sweep import SweepRun

# Mean MIG and Rec in each column. The paper does not run FHVAE on 1000 steps.
PUBLISHED: dict[str, list[tuple[float, float] | None]] = {
    "FHVAE": [(0.43, 0.0013), None, (0.22, 0.043), None],
    "Autoencoder (β = 0)": [(0.06, 0.022), (0.05, 0.493), (0.02, 0.015), (0.04, 0.085)],
    "FAVAE (– –)": [(0.07, 0.257), (0.46, 2.209), (0.66, 0.041), (0.47, 11.881)],
    "FAVAE (– C)": [(0.09, 0.257), (0.46, 1.193), (0.67, 0.042), (0.31, 5.937)],
    "FAVAE (L –)": [(0.28, 0.006), (0.43, 0.022), (0.29, 0.123), (0.28, 0.707)],
    "FAVAE (L C)": [(0.28, 0.008), (0.64, 0.017), (0.42, 0.046), (0.24, 0.190)],
}
# The authors' C for the network with no ladder.
FLAT_CAPACITY = dict(zip(COLUMNS, (0, 1.17, 7.84, 18.6), strict=True))


def cell_runs(options: argparse.Namespace, row: str, column: str) -> list[SweepRun]:
    if row == "FHVAE":
        return runs_of(options, "fhvae", on_column(column) | {"model.width": options.fhvae_width})
    if row.startswith("Autoencoder"):
        return runs_of(options, "time-conv-ae", on_column(column))
    ablations: dict[str, dict[str, object]] = {
        "FAVAE (– –)": {"model.ladder": "false", "model.capacity": "false"},
        "FAVAE (– C)": {
            "model.ladder": "false",
            "model.capacity": FLAT_CAPACITY[column] or "false",
        },
        "FAVAE (L –)": {"model.capacity": "false"},
        "FAVAE (L C)": {},
    }
    return runs_of(options, paper_preset(column), ablations[row])


def main() -> None:
    arguments = parser(__doc__, seeds=10)
    arguments.add_argument("--fhvae-width", type=int, default=256)
    arguments.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    options = arguments.parse_args()
    columns = [column for column in COLUMNS if column in options.columns]
    migs, errors = [], []
    for row, published in PUBLISHED.items():
        migs.append([row])
        errors.append([row])
        for column, paper in zip(COLUMNS, published, strict=True):
            if column not in columns:
                continue
            if paper is None:
                migs[-1].append("")
                errors[-1].append("")
                continue
            runs = cell_runs(options, row, column)
            kept = unpacked(runs)
            packed = f", {len(runs) - len(kept)} packed" if len(kept) < len(runs) else ""
            migs[-1].append(f"{spread(metric(kept, 'mig'))}{packed} [{paper[0]:.2f}]")
            errors[-1].append(f"{spread(metric(runs, 'reconstruction_error'), '.4f')} [{paper[1]}]")
    print_table(["MIG [paper]", *columns], migs)
    print_table(["Rec [paper]", *columns], errors)


if __name__ == "__main__":
    main()
