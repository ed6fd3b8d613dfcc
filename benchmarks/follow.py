"""`--follow --ignore direction` on made-up figures, and on Weizmann's ten actions."""

import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np
from figures import GAITS, figures
from measured import arguments, cost_of, measured_training, print_header, print_row
from motion_judge import MotionJudge
from PIL import Image
from scipy.ndimage import zoom
from sklearn.metrics import adjusted_mutual_info_score

from seqdis.core import Run, Sequences, load
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.matching import Matching

_FLAGS = "--follow", "--ignore", "direction"
_CONTEXT = 4
# The shirt of a kept figure covers between this share of its real area and the inverse.
_MIN_AREA = 0.5


def clips_of(data: Sequences) -> list[Array]:
    return np.split(np.asarray(data.values), data.starts[1:])


def asked_for(run: Run, contexts: Sequences | Array, policy: int, length: int) -> Array:
    return np.asarray(run.generate(contexts, policy=policy, length=length, context=_CONTEXT))


def made_up(options: Namespace) -> None:
    titles = "Accuracy", "Kept", "Moved as asked", "Both", "Judge on real clips"
    print_header("Seed", *titles, "CPU, memory")
    tested, teaching = figures(60, 1000), figures(300, 2000)
    length = tested.x.shape[1] - _CONTEXT
    judge = MotionJudge(list(teaching.x), teaching.gait, length)

    def area(clips: Array) -> Array:
        """Count the pixels that move and have the shirt's colour, in a typical frame."""
        moves = np.abs(clips - np.median(clips, 1, keepdims=True)).max(-1) > 15
        shirt = np.abs(clips - tested.shirt[:, None, None, None]).max(-1) < 40
        return np.median((moves & shirt).sum((2, 3)), 1) + 1

    for seed in range(options.seeds):
        folder, trained = options.out / f"figures-{seed}", figures(120, seed)
        np.save(data := folder.with_suffix(".npy"), trained.x)
        result = measured_training(folder, "--data", data, *_FLAGS, "--policies", 3, "--seed", seed)
        run = load(folder)
        known, found = (run.encode(one.x).arrays_by_name()["policy"] for one in (trained, tested))
        policy_of = Matching.of(trained.gait, known, len(GAITS)).policy_of
        right = found == [policy_of[gait] for gait in tested.gait]
        kept, moved = [], []
        for gait, policy in policy_of.items():
            made = asked_for(run, tested.x, policy, length)
            ratio = area(made) / area(tested.x)
            kept.append((ratio > _MIN_AREA) & (ratio < 1 / _MIN_AREA))
            moved.append(judge.names(made) == gait)
        real = judge.names(tested.x[:, _CONTEXT:]) == tested.gait
        shares = right, kept, moved, np.logical_and(kept, moved), real
        print_row(seed, *(f"{np.mean(one):.2f}" for one in shares), cost_of(result))


def film(options: Namespace) -> None:
    """Draw the manual's film with the run of `made_up`, before scenes that are no photographs."""
    run, random = load(options.out / "figures-0"), np.random.default_rng(0)
    clouds = zoom(random.uniform(190, 250, (12, 12, 1)), (40, 40, 3), order=1).astype(np.uint8)
    real = figures(3, 3000, scenes=[clouds]).x
    made = [asked_for(run, real, policy, real.shape[1] - _CONTEXT) for policy in range(len(GAITS))]
    columns = [real, *(np.concatenate([real[:, :_CONTEXT], one], 1) for one in made)]
    sheets = np.concatenate(np.concatenate(columns, 3), 1)
    first, *rest = (Image.fromarray(one).resize((768, 576)) for one in sheets)
    first.save(options.out / "follow.webp", save_all=True, append_images=rest, duration=90)


def actions(options: Namespace) -> None:
    print_header("Seed", "AMI of clips", "Of frames", "CPU, memory")
    source = options.data / "weizmann"
    for seed in range(options.seeds):
        folder = options.out / f"follow-weizmann-{seed}"
        flags = *_FLAGS, "--policies", 10, "--seed", seed, "--no-generator"
        result = measured_training(folder, "--data", source, *flags)
        run = load(folder)
        labels = np.asarray((data := run.read(source)).labels)
        pairs = (
            (labels, run.encode(data).arrays_by_name()["policy"]),
            (labels.repeat(data.lengths), run.segment(data).policy),
        )
        print_row(
            seed, *(f"{adjusted_mutual_info_score(*one):.2f}" for one in pairs), cost_of(result)
        )


def left_out(options: Namespace) -> None:
    print_header("Left out", "Named as asked", "Judge on real clips", "CPU, memory")
    source, length = options.data / "weizmann", 32
    for person in options.persons:
        folder, others = (options.out / f"{name}-without-{person}" for name in ("follow", "clips"))
        if not others.exists():
            shutil.copytree(source, others, ignore=shutil.ignore_patterns(f"{person}_*"))
        result = measured_training(folder, "--data", others, *_FLAGS, "--policies", 10)
        run = load(folder)
        data = run.read(source)
        own = np.array([Path(name).name.startswith(f"{person}_") for name in data.ids])
        taught, tested = (data.select(np.flatnonzero(which)) for which in (~own, own))
        judge = MotionJudge(clips_of(taught), np.asarray(taught.labels), length)
        found = run.encode(taught).arrays_by_name()["policy"]
        paired = Matching.of(np.asarray(taught.labels), found, 10)
        named = [
            judge.names(asked_for(run, tested, policy, length)) == paired.classes[action]
            for action, policy in paired.policy_of.items()
        ]
        real = judge.names([clip[_CONTEXT:][:length] for clip in clips_of(tested)]) == tested.labels
        print_row(person, f"{np.mean(named):.2f}", f"{np.mean(real):.2f}", cost_of(result))


def main() -> None:
    cases = {"figures": made_up, "film": film, "actions": actions, "left-out": left_out}
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--persons", nargs="+", default=["denis", "eli", "ido"])
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for case in options.cases:
        cases[case](options)


if __name__ == "__main__":
    main()
