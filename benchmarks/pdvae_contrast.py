"""How much motion the roll-outs of `pdvae-paper` keep, on video of little contrast.

The faint digits are Moving MNIST at a fifth of its contrast, on grey.
"""

import argparse

import numpy as np
from measured import print_header, print_row
from pdvae_runs import Trials, arguments, paper_settings

from seqdis.core import Run, Sequences, train

DATA = ("faint digits", "vizdoom")
_DIGITS, _GREY, _CONTRAST = 1500, 102, 0.2


def faint(digits: Sequences) -> Sequences:
    clips = np.asarray(digits.select(range(_DIGITS)))
    return Sequences.from_array((_GREY + _CONTRAST * clips).round().astype(np.uint8))


def trained(options: argparse.Namespace, name: str, seed: int) -> Run:
    if name == "vizdoom":
        return Trials(options, name, seed).paper().run()
    data, settings = faint(Trials(options, "moving-mnist").parts()[0]), paper_settings(options)
    out = options.out / ",".join([f"faint-{seed}", *options.set])
    return train(
        "pdvae-paper", data=data, seed=seed, settings=settings, out=out, resume=out.exists()
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--datasets", nargs="+", choices=DATA, default=DATA)
    options = parser.parse_args()
    print_header("Data", "Seed", "Motion kept")
    for name in options.datasets:
        for seed in range(options.seeds):
            kept = trained(options, name, seed).evaluate().metrics["motion_kept"]
            print_row(name, seed, f"{kept:.2f}")


if __name__ == "__main__":
    main()
