"""`seqdis train --policies 3` on videos that do not wrap, with shares of 60, 30 and 10 percent.

Each set trains on 600 clips and is scored on 300 others.
"""

from typing import Any

import numpy as np
from measured import arguments, cost_of, measured_training, print_header, print_row
from shapes import shape_clips

from seqdis.core import Sequences, load

SETS: dict[str, dict[str, Any]] = {
    "plain": {"motions": ["sway", "grow", "spin"]},
    "textured": {"motions": ["left", "grow", "unwind"], "scenery": "varied"},
    "noisy": {"motions": ["shrink", "bob", "fade"], "size": (24, 40), "frames": 12, "noise": 0.03},
    # The recipe was settled before these were first run.
    "unseen-1": {"motions": ["pulse", "down", "blink"], "size": (28, 28), "frames": 20, "seed": 1},
    "unseen-2": {"motions": ["unwind", "orbit", "fade"], "scenery": "fixed", "seed": 2},
}
TRAIN = 600
CONTEXT = 4


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print_header("Set", "Motions", "Seed", "Assigned correctly", "Gain, dB", "CPU, memory")
    for name in options.sets:
        x, labels = shape_clips(**SETS[name])
        np.savez(file := options.out / f"{name}.npz", x=x[:TRAIN])
        test = Sequences.from_array(x[TRAIN:], labels[TRAIN:])
        last, future = x[TRAIN:, CONTEXT - 1, None] / 255, x[TRAIN:, CONTEXT:] / 255
        for seed in range(options.seeds):
            folder = options.out / f"{name}-{seed}"
            result = measured_training(folder, "--data", file, "--policies", 3, "--seed", seed)
            run = load(folder)
            recall = run.evaluate(test).metrics["policy_recall_by_label"]
            policy = run.encode(test).arrays_by_name()["policy"][:, None].repeat(future.shape[1], 1)
            generated = np.asarray(run.generate(test, policy=policy, temperature=0)) / 255
            gain = 10 * np.log10(np.mean((last - future) ** 2) / np.mean((generated - future) ** 2))
            shares = ", ".join(f"{share:.0%}" for share in recall)
            motions = ", ".join(SETS[name]["motions"])
            print_row(name, motions, seed, shares, f"{gain:.1f}", cost_of(result))


if __name__ == "__main__":
    main()
