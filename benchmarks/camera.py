"""PDVAE where the camera moves: pans and zooms over photographs, and VizDoom."""

from argparse import Namespace

import numpy as np
from filming import MOVES, Camera, photograph
from measured import arguments, cost_of, measured_training, print_header, print_row
from pdvae_judge import TITLES, verdict
from pdvae_runs import Trials
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix

from seqdis.core import Run, load
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.distances import psnr, squared_error

_CLIPS, _TESTED, _CONTEXT, _HORIZON = 200, 24, 4, 16
_CAMERAS = {
    "plain": Camera(),
    "rough": Camera(spread=0.3, noise=4, overlay=True),
}
_DOOM = {"episodes": 400, "hold": 8, "label_by": "action"}
_SCRIPTS = {"data.episodes": 200, "data.length": 40, "data.label_by": "script"}


def counterfactuals(run: Run, camera: Camera, scene: Array, policy_of: Array) -> list[float]:
    """Return the PSNR at temperatures 0 and 1, and that of the true warp, pooled over all moves."""
    held = np.arange(len(MOVES)).repeat(_TESTED)[:, None].repeat(_HORIZON, 1)
    clips, _ = camera.film([scene], len(held), seed=2000, ending=held)
    given, true = clips[:, -_HORIZON - _CONTEXT : -_HORIZON], clips[:, -_HORIZON:]
    made = [
        np.asarray(run.generate(given, policy=policy_of[held], context=_CONTEXT, temperature=heat))
        for heat in (0, 1)
    ]
    warped = np.stack(list(map(camera.warped, given[:, -1], held)))
    return [psnr(squared_error(each / 255, true / 255)) for each in (*made, warped)]


def photographs(options: Namespace) -> None:
    """Train on two photographs, and score on a third."""
    seen, unseen = [photograph("china"), photograph("flower")], photograph("hopper")
    print_header("Films", "Seed", "Accuracy", "PSNR, T = 0", "T = 1", "True warp", "CPU, memory")
    for seed in range(options.seeds):
        for name in options.films:
            camera, folder = _CAMERAS[name], options.out / f"camera-{name}-{seed}"
            np.save(data := folder.with_suffix(".npy"), camera.film(seen, _CLIPS, seed)[0])
            result = measured_training(
                folder, "--data", data, "--policies", len(MOVES), "--seed", seed, *options.extra
            )
            run = load(folder)
            clips, moves = camera.film([unseen], 4 * _TESTED, seed=1000)
            counts = confusion_matrix(moves.ravel(), run.segment(clips).policy)
            paired = linear_sum_assignment(-counts)
            decibels = (f"{each:.1f}" for each in counterfactuals(run, camera, unseen, paired[1]))
            accuracy = counts[paired].sum() / counts.sum()
            print_row(name, seed, f"{accuracy:.3f}", *decibels, cost_of(result))


def held_actions(options: Namespace) -> None:
    data = [word for key, value in _DOOM.items() for word in ("--set", f"data.{key}={value}")]
    print_header("Seed", "Accuracy", "Gain over the last frame, dB", "CPU, memory")
    for seed in range(options.seeds):
        folder = options.out / f"camera-vizdoom-{seed}"
        result = measured_training(
            folder, "--data", "vizdoom", *data, "--policies", 3, "--seed", seed, *options.extra
        )
        accuracy, gain = (
            result["metrics"][name] for name in ("policy_accuracy", "forecast_gain_over_last")
        )
        print_row(seed, f"{accuracy:.3f}", f"{gain:.1f}", cost_of(result))


def scripts(options: Namespace) -> None:
    """One script dodges fireballs, and one seeks them."""
    print_header("Seed", *TITLES, "Obedience", "CPU, memory")
    for seed in range(options.seeds):
        trials = Trials(options, "vizdoom", seed, tag="-scripts", settings=_SCRIPTS)
        result = (trial := trials.default()).result
        obedience = f"{result['metrics']['obedience']:.2f}"
        print_row(seed, *verdict(trials, trial).cells(), obedience, cost_of(result))


def main() -> None:
    plays = {"held": held_actions, "scripts": scripts}
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--films", nargs="*", choices=_CAMERAS, default=list(_CAMERAS))
    parser.add_argument("--vizdoom", nargs="*", choices=plays, default=list(plays))
    parser.set_defaults(context=_CONTEXT)
    parser.add_argument("--steps", type=int, help="a cap on the generator's steps")
    options = parser.parse_args()
    options.extra = ["--steps", options.steps] if options.steps else []
    options.out.mkdir(parents=True, exist_ok=True)
    if options.films:
        photographs(options)
    for name in options.vizdoom:
        plays[name](options)


if __name__ == "__main__":
    main()
