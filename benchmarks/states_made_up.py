"""Default settings on made-up regimes, and on signals that have no states.

The method was developed on the draws from 100 on.
"""

import tempfile

import numpy as np
from made_up_states import KINDS, STATELESS, drawn_regimes, stateless
from measured import arguments, print_header, print_row
from sklearn.metrics import adjusted_mutual_info_score

from seqdis.core import train
from seqdis.core.data.sequences import Array


def labelled(x: Array) -> tuple[Array, bool]:
    """Return the policy of each step, and whether drift was warned of."""
    with tempfile.TemporaryDirectory() as out:
        run = train(data=[x], generator=False, out=out)
        return run.segment([x]).policy, any("drift" in one for one in run.evaluate().warnings)


def main() -> None:
    draws = arguments(__doc__, seeds=20).parse_args().seeds
    print_header("Data", "Draws", "Result", "Warned of drift")
    for first, kind in enumerate(KINDS):
        scores, warned = [], 0
        for seed in range(first, len(KINDS) * draws, len(KINDS)):
            x, labels = drawn_regimes(seed)
            policy, drifts = labelled(x)
            scores.append(adjusted_mutual_info_score(labels, policy))
            warned += drifts
        print_row(kind, draws, f"AMI {np.mean(scores):.3f}, at least {min(scores):.2f}", warned)
    for kind in STATELESS:
        results = [labelled(stateless(kind, seed)) for seed in range(draws)]
        single = sum(not policy.any() for policy, _ in results)
        print_row(kind, draws, f"one policy in {single}", sum(drifts for _, drifts in results))


if __name__ == "__main__":
    main()
