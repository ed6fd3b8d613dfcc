"""How the time and memory of `train --no-generator` grow with a recording of 8 channels."""

import numpy as np
from made_up_states import regimes
from measured import arguments, cost_of, measured_training, print_header, print_row
from sklearn.metrics import adjusted_mutual_info_score

from seqdis.core import load


def main() -> None:
    out = arguments(__doc__, seeds=1).parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    print_header("Rows", "CPU, memory", "AMI")
    for rows in (10**4, 10**5, 10**6):
        x, labels = regimes("both", 6, 200, 8, seed=0, steps=1.3 * rows)
        np.savez(file := out / f"rows-{rows}.npz", x=x[:rows].astype(np.float32))
        result = measured_training(folder := out / f"rows-{rows}", "--data", file, "--no-generator")
        score = adjusted_mutual_info_score(labels[:rows], load(folder).segment(file).policy)
        print_row(f"{rows:,}", cost_of(result), f"{score:.2f}")


if __name__ == "__main__":
    main()
