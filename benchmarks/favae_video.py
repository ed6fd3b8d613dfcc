"""`favae` on families of made-up clips, with its axes and with the ladder's own latents.

A run trains on the usual split, and is scored on all clips. Runs are kept under `--out`.
"""

import argparse

from clip_families import SET_ASIDE, TUNING
from favae_other_data import family_parser, runs
from favae_runs import print_table

from seqdis.core import Run, Sequences
from seqdis.seqvae.factors.model import IndependentFavae

FAMILIES = TUNING | SET_ASIDE
SCORES = {
    "mig": ".2f",
    "separate_factors": ".0f",
    "active_latents": ".0f",
    "explained_variance": ".2f",
}


def both_ways(run: Run, data: Sequences) -> list[dict[str, float]]:
    """The axes are found after training, so without them this is `model.condense=false`."""
    condensed = dict(run.evaluate(data).metrics)
    assert isinstance(run.model, IndependentFavae)
    run.model.condenser = None
    return [condensed, dict(run.evaluate(data).metrics)]


def row(name: str, options: argparse.Namespace) -> list[str]:
    family = FAMILIES[name]
    data = family.sequences(options.continuous)
    found = [both_ways(run, data) for run, _ in runs(f"{name}-{len(data)}", data, options)]
    cells = (
        " ".join(f"{own[score]:{form}} ({ladder[score]:{form}})" for own, ladder in found)
        for score, form in SCORES.items()
    )
    return [name, ", ".join(family.factors), *cells]


def main() -> None:
    options = family_parser(__doc__, FAMILIES, "runs/favae-video", seeds=1).parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print_table(["Family", "Factors", *SCORES], (row(name, options) for name in options.families))


if __name__ == "__main__":
    main()
