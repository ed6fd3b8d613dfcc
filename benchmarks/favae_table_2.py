"""Table 2 of the FAVAE paper: in how many runs each rung holds a factor's best latent."""

import numpy as np
from favae_runs import print_table
from favae_table_1 import FULL_MODEL, cell_runs, table_parser

# Out of 10 runs, by rung. The paper numbers Wavy's factors goal, both shapes, both curvatures.
PUBLISHED = {
    "Reaching 100": {"goal": (1, 1, 8), "bend": (10, 0, 0), "curvature": (10, 0, 0)},
    "Wavy 100": {
        "goal": (3, 0, 7),
        "shape_1": (8, 0, 2),
        "shape_2": (8, 0, 2),
        "curvature_1": (9, 1, 0),
        "curvature_2": (9, 0, 1),
    },
}


def main() -> None:
    options = table_parser(__doc__).parse_args()
    rows = []
    for column, published in PUBLISHED.items():
        details = [run.findings.details for run in cell_runs(options, FULL_MODEL, column)[0]]
        ends = np.cumsum(details[0]["rungs"])
        for factor, paper in published.items():
            best = [each["best_latent"][each["factor_names"].index(factor)] for each in details]
            counts = np.bincount(ends.searchsorted(best, "right"), minlength=len(ends))
            rows.append([column, factor, *(" / ".join(map(str, row)) for row in (counts, paper))])
    print_table(["Data", "Factor", f"Rung 1 / 2 / 3, of {options.seeds}", "Paper, of 10"], rows)


if __name__ == "__main__":
    main()
