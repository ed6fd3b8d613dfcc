"""Our default on VizDoom, beside shuffled policies, and what its policies follow."""

import numpy as np
import polars as pl
from measured import cost_of, print_header, print_row
from pdvae_judge import TITLES, verdict
from pdvae_runs import Trial, Trials, arguments
from sklearn.metrics import adjusted_mutual_info_score as ami

from seqdis.core.data.sequences import Array

_FLOOR = slice(48, 64)
_MAX_SHIFT = 6
_EXAMPLES = 40


def sideways_motion(clips: Array) -> Array:
    """Return (N, T − 1): −1, 0 or 1, for the way that the floor slides between two frames."""
    floor = clips[:, :, _FLOOR].mean(-1, dtype=np.float32)
    shifts = np.arange(-_MAX_SHIFT, _MAX_SHIFT + 1)
    inner = slice(_MAX_SHIFT, -_MAX_SHIFT)
    errors = [
        np.abs(np.roll(floor[:, :-1], shift, -1) - floor[:, 1:])[..., inner].mean((2, 3))
        for shift in shifts
    ]
    return np.sign(shifts[np.argmin(errors, 0)])


def taught(trials: Trials, found: Trial) -> Trial:
    """Teach the run with the first training clips of each label."""
    folder = found.folder.with_name(f"{found.folder.name}-taught")
    if not folder.exists():
        clips, run = trials.parts()[0], found.run()
        names = np.asarray(clips.class_names)[np.asarray(clips.labels)]
        table = pl.DataFrame({"sequence": clips.ids, "name": names})
        table = table.with_columns(start=0, end=clips.lengths[0] - 1)
        run.refine(examples=table.group_by("name", maintain_order=True).head(_EXAMPLES), out=folder)
    return Trial(folder, {})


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
        print_row(f"{seed}, taught", *verdict(trials, taught(trials, trial)).cells(), *[""] * 4)


if __name__ == "__main__":
    main()
