"""Our default on VizDoom, beside shuffled policies, and what its policies follow."""

import numpy as np
from measured import cost_of, print_header, print_row
from pdvae_judge import TITLES, verdict
from pdvae_runs import Trials, arguments
from sklearn.metrics import adjusted_mutual_info_score as ami

from seqdis.core.data.sequences import Array

_FLOOR = slice(48, 64)
_MOST_SHIFT = 6


def sideways_motion(clips: Array) -> Array:
    """Return (N, T − 1): −1, 0 or 1, for the way that the floor slides between two frames."""
    floor = clips[:, :, _FLOOR].mean(-1, dtype=np.float32)
    shifts = np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1)
    inner = slice(_MOST_SHIFT, -_MOST_SHIFT)
    errors = [
        np.abs(np.roll(floor[:, :-1], shift, -1) - floor[:, 1:])[..., inner].mean((2, 3))
        for shift in shifts
    ]
    return np.sign(shifts[np.argmin(errors, 0)])


def main() -> None:
    options = arguments(__doc__).parse_args()
    print_header(
        "Seed", *TITLES, "AMI with a hit", "With left or right", "With much change", "CPU, memory"
    )
    for seed in range(options.seeds):
        trials = Trials(options, "vizdoom", seed)
        run = (trial := trials.default()).run()
        clips = run.read()
        by_step = run.segment(clips).policy.reshape(len(clips), -1)[:, 1:]
        with_hit = ami(clips.labels, run.encode(clips).arrays_by_name()["policy"])
        change = np.abs(np.diff(np.asarray(clips, np.int16), axis=1)).mean((2, 3, 4))
        cues = sideways_motion(np.asarray(clips)), change > np.median(change)
        shared = with_hit, *(ami(cue.ravel(), by_step.ravel()) for cue in cues)
        found = (f"{each:.2f}" for each in shared)
        print_row(seed, *verdict(trials, trial).cells(), *found, cost_of(trial.result))


if __name__ == "__main__":
    main()
