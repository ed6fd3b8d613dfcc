"""Our default on KTH, leaving out one person at a time."""

import numpy as np
from measured import cost_of, print_header, print_row
from pdvae_judge import TITLES, Verdict, verdict
from pdvae_runs import Trials, arguments, kth_without


def main() -> None:
    options = arguments(__doc__).parse_args()
    names = np.unique(np.asarray(Trials(options, "kth").opened().sequences.groups))
    print_header("Left out", "Seed", "Running, walking clips", *TITLES, "CPU, memory")
    verdicts = []
    for name in names:
        for seed in range(options.seeds):
            trials = kth_without(options, int(name.removeprefix("person")), seed)
            verdicts.append(verdict(trials, trial := trials.default()))
            counts = ", ".join(map(str, np.bincount(np.asarray(trial.run().read().labels))))
            print_row(name, seed, counts, *verdicts[-1].cells(), cost_of(trial.result))
    print_row("Mean", "", "", *Verdict(*np.mean(verdicts, 0)).cells(), "")


if __name__ == "__main__":
    main()
