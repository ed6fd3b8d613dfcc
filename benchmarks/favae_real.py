"""Leave-one-out accuracy of the nearest neighbour, on `favae`'s codes and on the raw series."""

from pathlib import Path

import numpy as np
import real_sets
from favae_runs import factors_of, parser, print_table, runs_on, spread
from recording_baselines import resampled, standardised
from sklearn.neighbors import KNeighborsClassifier

from seqdis.core.data.sequences import Array

SETS = real_sets.TUNING + real_sets.SET_ASIDE


def accuracy(features: Array, labels: Array) -> float:
    predicted = KNeighborsClassifier(1).fit(features, labels).predict(None)
    return 100 * float(np.mean(predicted == labels))


def main() -> None:
    arguments = parser(__doc__, seeds=1)
    arguments.add_argument("--data", type=Path, required=True, help="the folder of real data")
    arguments.add_argument("--aeon", type=Path, required=True, help="aeon/datasets/data")
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = arguments.parse_args()

    def row(name: str) -> list[str]:
        data = real_sets.read(name, options.data, options.aeon)
        runs, labels = runs_on(options, name, data), np.ravel(np.asarray(data.labels))
        codes = [factors_of(run, data) for run in runs]
        return [
            name,
            f"{len(data)}, {len(np.unique(labels))}",
            " ".join(str(each.active.sum()) for each in codes),
            spread([accuracy(each.mean, labels) for each in codes], ".1f"),
            f"{accuracy(resampled(standardised(runs[0], data)), labels):.1f}",
        ]

    head = ["Set", "Sequences, classes", "Active latents", "On the codes", "On the raw series"]
    print_table(head, map(row, options.sets))


if __name__ == "__main__":
    main()
