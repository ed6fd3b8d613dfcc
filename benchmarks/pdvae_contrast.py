"""How much motion the roll-outs of `pdvae-paper` keep, on video of little contrast.

The faint digits are Moving MNIST at a fifth of its contrast, on grey. Temperature 0 shows how
much of the motion is predicted, and not only sampled.
"""

import argparse

import numpy as np
from measured import print_header, print_row
from pdvae_runs import Trials, arguments, paper_settings

from seqdis.core import Run, Sequences, train
from seqdis.seqvae.metrics.contexts import HORIZON
from seqdis.seqvae.metrics.realism import amount_of_motion

DATA = ("faint digits", "vizdoom")
_DIGITS, _TESTED, _GREY, _CONTRAST = 1500, 64, 102, 0.2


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


def motion_kept(run: Run, context: int, temperature: float) -> float:
    clips = run.read()
    clips = clips.select(range(min(len(clips), _TESTED)))
    generated = run.generate(
        clips, length=HORIZON, context=context, temperature=temperature, seed=0
    )
    real = np.asarray(clips)[:, context : context + HORIZON]
    return amount_of_motion(np.asarray(generated) / 255) / amount_of_motion(real / 255)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--datasets", nargs="+", choices=DATA, default=DATA)
    options = parser.parse_args()
    print_header("Data", "Seed", "Motion kept", "At temperature 0")
    for name in options.datasets:
        for seed in range(options.seeds):
            run = trained(options, name, seed)
            kept = (motion_kept(run, options.context, each) for each in (1, 0))
            print_row(name, seed, *(f"{each:.2f}" for each in kept))


if __name__ == "__main__":
    main()
