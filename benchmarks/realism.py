"""How often a random forest tells generated stretches of series and poses from real ones."""

import numpy as np
import torch
from measured import arguments, cost_of, measured_training, print_header, print_row

from seqdis.core import Run, Sequences, load
from seqdis.core.config.resolve import resolve_data
from seqdis.core.data.sequences import Array, count_within
from seqdis.core.reading.training_data import prepare
from seqdis.core.storage.folder import RunFolder
from seqdis.seqvae.metrics.realism import amount_of_motion, band_powers, discriminative_accuracy

SETS = {
    "hapt": ("pose/hapt/hapt_waist_acc.csv",),
    "actrectut": ("states/actrectut/subject1_walk.npz",),
    "mice": ("pose/mice_3d", "--align", "neck,anus"),
}
CONTEXT, HORIZON = 32, 128
_COMPARED = 32
_LONG = 1000
_DRAWS = 5
_TITLES = "Told", "Real from real", "Motion", "After 1,000", "At T = 0", "Obeys", "Distance", "Out"


def stretches(data: Sequences) -> tuple[Sequences, Array]:
    """Return stretches whose horizons do not overlap, and their rows."""
    fitting = (data.lengths - CONTEXT).clip(min=0) // HORIZON
    firsts = data.starts.repeat(fitting) + HORIZON * count_within(fitting)
    rows = firsts[:, None] + np.arange(CONTEXT + HORIZON)
    return data.take(rows.ravel(), np.full(len(rows), rows.shape[1]), data.owners(firsts)), rows


def standardised(run: Run, data: Sequences) -> Array:
    return (run.description.fit(data).values - run.description.offset) / run.description.scale


def distance_to(training: Array, made: Array) -> float:
    """The median distance from the last steps of each stretch to the nearest training window."""
    windows = torch.tensor(training).nan_to_num().float().unfold(0, _COMPARED, 1)
    ends = torch.tensor(made[:, -_COMPARED:]).nan_to_num().float().mT.flatten(1)
    nearest = [torch.cdist(ends, some.flatten(1)).amin(1) for some in windows.split(4096)]
    return float(torch.stack(nearest).amin(0).median())


def obedience(run: Run, clips: Sequences) -> float:
    """Ask for the policies in turn. Return the share of steps that `segment` labels as asked."""
    policies = np.unique(run.segment(clips).policy)
    asked = np.resize(policies, len(clips))[:, None].repeat(HORIZON, 1)
    made = run.generate(clips, policy=asked, context=CONTEXT)
    return float(np.mean(run.segment(made).policy == asked.ravel()))


def escaped(made: Sequences, training: Sequences) -> float:
    """Return the share of a body's steps beyond the rectangle that training covers."""
    if made.anchors is None or training.anchors is None:
        return np.nan
    low, high = np.nanquantile(training.anchors[:, :2], [0, 1], axis=0)
    return float(((made.anchors[:, :2] < low) | (made.anchors[:, :2] > high)).any(1).mean())


def scores(run: Run, part: str) -> list[float]:
    data = resolve_data(RunFolder(run.path).read_config(), run.registry)
    parts = prepare(data, run.registry).parts
    clips, rows = stretches(held_out := getattr(parts, part).copy())
    policy = run.segment(held_out).policy[rows[:, CONTEXT:]]

    def continued(policy: Array, temperature: float = 1, seed: int = 0) -> Array:
        made = run.generate(
            clips, policy=policy, context=CONTEXT, temperature=temperature, seed=seed
        )
        return standardised(run, made).reshape(*policy.shape, -1)[:, -HORIZON:]

    real = standardised(run, clips).reshape(*rows.shape, -1)[:, CONTEXT:]
    made = [np.where(np.isnan(real), np.nan, continued(policy, seed=n)) for n in range(_DRAWS)]
    seen, known = band_powers(real), standardised(run, parts.train.copy())
    late, calm = continued(np.tile(policy, -(-_LONG // HORIZON))), continued(policy, 0)
    return [
        float(np.mean([discriminative_accuracy(seen, band_powers(one)) for one in made])),
        discriminative_accuracy(seen[:-1:2], seen[1::2]),
        *(amount_of_motion(one) / amount_of_motion(real) for one in (made[0], late, calm)),
        obedience(run, clips),
        distance_to(known, made[0]) / distance_to(known, real),
        escaped(
            run.generate(clips, policy=np.tile(policy, 4), context=CONTEXT), parts.train.copy()
        ),
    ]


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--transitions", nargs="+", default=["sampled"])
    parser.add_argument("--part", choices=("validation", "test"), default="test")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print_header("Data", "Transition", "Seed", *_TITLES, "CPU, memory")
    for name in options.sets:
        file, *flags = SETS[name]
        for transition in options.transitions:
            for seed in range(options.seeds):
                folder = options.out / f"realism-{name}-{transition}-{seed}"
                chosen = ["--set", f"model.transition={transition}", "--seed", seed]
                result = measured_training(folder, "--data", options.data / file, *flags, *chosen)
                cells = (f"{one:.2f}" for one in scores(load(folder), options.part))
                print_row(name, transition, seed, *cells, cost_of(result))


if __name__ == "__main__":
    main()
