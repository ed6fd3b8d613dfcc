"""Table 1 of the FAVAE paper: MIG and Rec of the baselines and ablations, beside the paper's.

As the authors did, it searches β for each cell. Seeds 0 and 1 choose it, and later seeds report.
"""

import argparse
import statistics
from typing import NamedTuple

from favae_runs import (
    COLUMNS,
    cpu_seconds,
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


class Published(NamedTuple):
    mig: float
    deviation: float
    rec: float


# By column. The paper does not run FHVAE on 1000 steps.
PUBLISHED: dict[str, list[tuple[float, float, float] | None]] = {
    "L C": [(0.28, 0.11, 0.008), (0.64, 0.06, 0.017), (0.42, 0.17, 0.046), (0.24, 0.07, 0.190)],
    "L –": [(0.28, 0.21, 0.006), (0.43, 0.06, 0.022), (0.29, 0.09, 0.123), (0.28, 0.04, 0.707)],
    "– C": [(0.09, 0.13, 0.257), (0.46, 0.18, 1.193), (0.67, 0.16, 0.042), (0.31, 0.10, 5.937)],
    "– –": [(0.07, 0.12, 0.257), (0.46, 0.18, 2.209), (0.66, 0.15, 0.041), (0.47, 0.18, 11.881)],
    "β = 0": [(0.06, 0.03, 0.022), (0.05, 0.04, 0.493), (0.02, 0.01, 0.015), (0.04, 0.03, 0.085)],
    "FHVAE": [(0.43, 0.14, 0.0013), None, (0.22, 0.08, 0.043), None],
}
FULL_MODEL = "L C"
BASELINES = {"β = 0": "time-conv-ae", "FHVAE": "fhvae"}
TOP_BETA = dict(zip(COLUMNS, (1.4, 5.0, 14.0, 140.0), strict=True))
SHARES_OF_TOP = 1, 1 / 4, 1 / 16
CHOOSING_SEEDS = 2
# The authors' C for the network with no ladder.
FLAT_CAPACITY = dict(zip(COLUMNS, (0, 1.17, 7.84, 18.6), strict=True))


def cell_runs(options: argparse.Namespace, row: str, column: str) -> tuple[list[SweepRun], str]:
    """Return the runs that a cell reports, and its β."""
    seeds = options.seeds if row == FULL_MODEL else options.other_seeds
    if row in BASELINES:
        width = {"model.width": options.fhvae_width} if row == "FHVAE" else {}
        return runs_of(options, BASELINES[row], on_column(column) | width, seeds), ""
    ladder, capacity = (mark != "–" for mark in row.split())
    settings: dict[str, object] = {} if ladder else {"model.ladder": "false"}
    if not (ladder and capacity):
        settings["model.capacity"] = (capacity and FLAT_CAPACITY[column]) or "false"

    def runs(beta: float, count: int) -> list[SweepRun]:
        return runs_of(options, paper_preset(column), settings | {"model.beta": beta}, count)

    if options.top_beta:
        return runs(TOP_BETA[column], seeds), f"{TOP_BETA[column]:.3g}"
    paper = published(row, column)
    betas = [TOP_BETA[column] * share for share in SHARES_OF_TOP]
    beta = max(betas, key=lambda beta: _merit(runs(beta, CHOOSING_SEEDS), paper))
    return runs(beta, CHOOSING_SEEDS + seeds)[CHOOSING_SEEDS:], f"{beta:.3g}"


def published(row: str, column: str) -> Published:
    figures = PUBLISHED[row][list(COLUMNS).index(column)]
    assert figures
    return Published(*figures)


def _means(runs: list[SweepRun]) -> tuple[float, float]:
    migs = metric(unpacked(runs), "mig") or [0]
    return statistics.fmean(migs), statistics.fmean(metric(runs, "reconstruction_error"))


def _merit(runs: list[SweepRun], paper: Published) -> tuple[bool, float]:
    """The best MIG among those that reconstruct well enough; failing that, the best Rec."""
    mig, rec = _means(runs)
    return (True, mig) if rec <= 2 * paper.rec else (False, -rec)


def _row_of(options: argparse.Namespace, row: str, column: str) -> list[object]:
    (runs, beta), paper = cell_runs(options, row, column), published(row, column)
    kept, (mig, rec) = unpacked(runs), _means(runs)
    short = {"MIG": mig < paper.mig - paper.deviation, "Rec": rec > 2 * paper.rec}
    return [
        row,
        column,
        beta,
        spread(metric(kept, "mig")),
        f"{paper.mig:.2f} ± {paper.deviation:.2f}",
        spread(metric(runs, "reconstruction_error"), ".4f"),
        paper.rec,
        f"{len(runs) - len(kept)} of {len(runs)}",
        " and ".join(name for name, falls in short.items() if falls),
        cpu_seconds(runs),
    ]


def table_parser(description: str | None) -> argparse.ArgumentParser:
    arguments = parser(description, seeds=10)
    arguments.add_argument("--top-beta", action="store_true", help="take it, with no search")
    return arguments


def main() -> None:
    arguments = table_parser(__doc__)
    arguments.add_argument("--fhvae-width", type=int, default=256)
    arguments.add_argument("--other-seeds", type=int, default=5, help="of all but the full model")
    arguments.add_argument("--rows", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    arguments.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    options = arguments.parse_args()
    cells = (
        _row_of(options, row, column)
        for row in options.rows
        for column, figures in zip(COLUMNS, PUBLISHED[row], strict=True)
        if figures and column in options.columns
    )
    head = "Model", "Data", "β", "MIG", "Paper", "Rec", "Paper", "Packed", "Short in", "CPU s"
    print_table(head, cells)


if __name__ == "__main__":
    main()
