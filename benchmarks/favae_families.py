"""The `favae` preset on synthetic curves and clips, whose factors are drawn from ranges.

A run is scored on a fresh draw. Each factor is matched to a latent of its own.
"""

import clip_families
import factor_families
import numpy as np
from favae_runs import factors_of, parser, print_table, runs_on, spread
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

from seqdis.core import Factors
from seqdis.core.data.sequences import Array

FAMILIES: dict[str, factor_families.Family | clip_families.ClipFamily] = {
    **factor_families.TUNING,
    **factor_families.SET_ASIDE,
    **clip_families.TUNING,
    **clip_families.SET_ASIDE,
}


def rank_correlations(codes: Factors, factors: Array) -> Array:
    """Return (F,). A factor for which no active latent is left gets 0."""
    count = factors.shape[1]
    ranks = abs(spearmanr(factors, codes.mean[:, codes.active]).statistic[:count, count:])
    ranks = np.pad(ranks, ((0, 0), (0, count)))
    return ranks[linear_sum_assignment(ranks, maximize=True)]


def main() -> None:
    arguments = parser(__doc__, seeds=1)
    arguments.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    arguments.add_argument("--grid", action="store_true", help="every combination of a few levels")
    options = arguments.parse_args()

    def row(name: str) -> list[str]:
        family = FAMILIES[name]
        data, fresh = (family.sequences(seed, grid=options.grid) for seed in (0, 1))
        runs = runs_on(options, f"{name}-{len(data)}", data)
        codes = [factors_of(run, fresh) for run in runs]
        ranks = [rank_correlations(each, np.asarray(fresh.labels)) for each in codes]
        return [
            name,
            ", ".join(family.factors),
            spread([each.min() for each in ranks], ".3f"),
            spread([each.mean() for each in ranks], ".3f"),
            " ".join(str(each.active.sum()) for each in codes),
        ]

    head = ["Family", "Factors", "Lowest rank correlation", "Mean", "Active latents"]
    print_table(head, map(row, options.families))


if __name__ == "__main__":
    main()
