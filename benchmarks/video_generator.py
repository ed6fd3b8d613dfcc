"""The generator of video with the actions given: synthetic scenes, Atari games, and a robot.

    python benchmarks/video_generator.py scene100 tennis robot readme

A scene is named by its seed. The policies of the robot and of VizDoom are discovered.
`readme` draws the README's film, also with no actions given.
"""

from argparse import Namespace
from itertools import groupby
from pathlib import Path

import games
import numpy as np
import polars as pl
import scenes
from measured import arguments, cost_of, measured_training, print_header, print_row
from PIL import Image, ImageDraw
from scipy.ndimage import zoom

from seqdis.core import Run, load
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.matching import Matching

_TESTED, _CONTEXT, _FORECAST, _LONG = 12, 4, 8, 200
# So many games are played for so many frames, of which the last are labelled again.
_GAMES, _PLAYED, _LABELLED = 6, 500, 64
# The actions of the film, each for 12 frames.
_PRESSED = 1, 3, 0, 2, 1, 1, 3, 0, 2, 0
# A sprite is there if it matches this well in one of the last frames. Another may hide it in some.
_PRESENT, _LAST_FRAMES = 0.6, 8


def bouts(actions: Array) -> pl.DataFrame:
    rows = []
    for sequence, own in enumerate(actions):
        for action, steps in groupby(range(len(own)), own.__getitem__):
            first, *rest = steps
            rows.append((sequence, first, first + len(rest), f"action {action}"))
    return pl.DataFrame(rows, ["sequence", "start", "end", "name"], orient="row")


def forecast_gain(run: Run, frames: Array, policy: Array) -> float:
    """Return the dB over repeating the last frame, in every stretch of the episodes."""
    length = _CONTEXT + _FORECAST
    whole = frames.shape[1] // length * length
    clips = frames[:, :whole].reshape(-1, length, *frames.shape[2:])
    asked = policy[:, :whole].reshape(-1, length)[:, _CONTEXT:]
    made = np.asarray(run.generate(clips, policy=asked, context=_CONTEXT, temperature=0))
    ours, frozen = (
        np.square(each / 255 - clips[:, _CONTEXT:] / 255).mean()
        for each in (made, clips[:, _CONTEXT - 1, None])
    )
    return float(10 * np.log10(frozen / ours))


def moves_as_asked(run: Run, scene: scenes.Scene, policy_of: Array) -> float:
    """Ask for each move that stays clear of the walls, and see which one the sprite makes."""
    steps = scene.speed * _FORECAST * scenes.MOVES[: len(policy_of)]
    clips, starts = scene.frames[-_TESTED:], scene.centres[-_TESTED:, _CONTEXT - 1, 0]
    margin, obeyed = scene.radii[0], []
    for action, policy in enumerate(policy_of):
        made = np.asarray(run.generate(clips, policy=int(policy), length=_FORECAST))
        for start, frame in zip(starts, made[:, -1], strict=True):
            end = start + steps[action]
            if margin <= end.min() and end.max() <= len(frame) - 1 - margin:
                travelled = scene.locate(frame)[0][0] - start
                obeyed.append(np.linalg.norm(steps - travelled, axis=1).argmin() == action)
    return float(np.mean(obeyed))


def read_back(run: Run, clips: Array, asked: Array) -> float:
    """Return the share of the last frames in which the run finds the action that was taken."""
    found = run.segment(clips[:, -_LABELLED:], styles=False).policy
    return float(np.mean(found == asked[:, -_LABELLED:].ravel()))


def with_actions(name: str, options: Namespace) -> None:
    scene = scenes.scene(int(name[5:])) if name.startswith("scene") else None
    frames, actions = (scene.frames, scene.actions) if scene else games.record(name)
    folder = options.out / f"video-{name}"
    np.save(data := folder.with_suffix(".npy"), frames[:-_TESTED])
    bouts(actions[:-_TESTED]).write_csv(examples := folder.with_suffix(".csv"))
    result = measured_training(folder, "--data", data, "--examples", examples, *options.extra)
    run = load(folder)
    policy_of = np.array([run.policy_names.index(f"action {one}") for one in np.unique(actions)])
    gain = forecast_gain(run, frames[-_TESTED:], policy_of[actions[-_TESTED:]])
    asked = policy_of[np.resize(actions, (_TESTED, _LONG) if scene else (_GAMES, _PLAYED))]
    long = np.asarray(run.generate(frames[-len(asked) :], policy=asked))
    real = frames[-_TESTED:], policy_of[actions[-_TESTED:]]
    played = f"{read_back(run, long, asked):.2f} ({read_back(run, *real):.2f})"
    save_sheet(long, folder.with_suffix(".png"))
    save_film(long, folder.with_suffix(".gif"))
    scores = ["", ""]
    if scene:
        matches = [[scene.locate(frame)[1] for frame in own[-_LAST_FRAMES:]] for own in long]
        whole = (np.max(matches, 1) > _PRESENT).all(1).mean()
        scores = [f"{moves_as_asked(run, scene, policy_of):.2f}", f"{whole:.2f}"]
    obedience = f"{result['metrics']['obedience']:.2f}"
    print_row(name, f"{gain:.1f}", obedience, *scores, played, cost_of(result))


def robot(options: Namespace) -> None:
    folder = options.out / "video-robot"
    source = options.data / "robot/clips"
    result = measured_training(folder, "--data", source, "--policies", 4, *options.extra)
    run, metrics = load(folder), result["metrics"]
    policies = range(run.levels[0].policies)
    made = [run.generate(policy=policy, length=50) for policy in policies]
    save_sheet(np.stack([np.asarray(one)[0] for one in made]), folder.with_suffix(".png"))
    gain, obedience = metrics["forecast_gain_over_last"], metrics["obedience"]
    print_row("robot", f"{gain:.1f}", f"{obedience:.2f}", "", "", "", cost_of(result))


def vizdoom(options: Namespace) -> None:
    """Three actions are each held for 8 frames. They are found, and not given."""
    keys = {"label_by": "action", "hold": 8, "length": 40, "episodes": 150}
    flags = [part for key, value in keys.items() for part in ("--set", f"data.{key}={value}")]
    flags += ["--data", "vizdoom", "--policies", "3", *options.extra]
    metrics = (result := measured_training(options.out / "video-vizdoom", *flags))["metrics"]
    gain, obedience = metrics["forecast_gain_over_last"], metrics["obedience"]
    name = f"vizdoom, accuracy {metrics['policy_accuracy']:.2f}"
    print_row(name, f"{gain:.1f}", f"{obedience:.2f}", "", "", "", cost_of(result))


def readme(options: Namespace) -> None:
    """Continue the first three clips that training never saw, with an arrow for the policy."""
    clouds = zoom(np.random.default_rng(0).random((6, 6, 1)), (64 / 6, 64 / 6, 1))
    sky = np.linspace((0.05, 0.08, 0.25), (0.35, 0.2, 0.35), 64)[:, None] + 0.15 * clouds
    scene, folder = scenes.scene(1, background=sky), options.out / "video-readme"
    np.save(data := folder.with_suffix(".npy"), scene.frames[:-3])
    count = scene.actions.max() + 1
    result = measured_training(folder, "--data", data, "--policies", count, *options.extra)
    run, actions = load(folder), np.repeat(_PRESSED, 12)
    paired = Matching.of(scene.actions.ravel(), run.segment(scene.frames).policy, count)
    asked = np.tile([paired.policy_of[action] for action in actions], (3, 1))
    made = np.asarray(run.generate(scene.frames[-3:], policy=asked))
    strips = np.concatenate(np.pad(made, ((0, 0), (0, 0), (0, 0), (0, 1), (0, 0))), 2)
    pictures = [Image.fromarray(one[:, :-1].repeat(3, 0).repeat(3, 1)) for one in strips]
    for picture, action in zip(pictures, actions, strict=True):
        turn = (90, 270, 0, 180)[action]
        ImageDraw.Draw(picture).regular_polygon((18, 18, 11), 3, turn, "white")
    first, *others = pictures
    first.save(options.out / "steered.webp", save_all=True, append_images=others, duration=70)
    accuracy = paired.hits.sum() / scene.actions.size
    print(f"Accuracy {accuracy:.2f}, obedience {result['metrics']['obedience']:.2f}")


def save_sheet(clips: Array, file: Path) -> None:
    """Save 16 frames of each roll-out, side by side."""
    shown = clips[:, np.linspace(0, clips.shape[1] - 1, 16, dtype=int)]
    Image.fromarray(np.vstack([np.hstack(row) for row in shown])).save(file)


def save_film(clips: Array, file: Path) -> None:
    """Save the first four roll-outs, side by side and enlarged."""
    strips = np.concatenate(clips[:4], 2).repeat(3, 1).repeat(3, 2)
    first, *others = map(Image.fromarray, strips)
    first.save(file, save_all=True, append_images=others, duration=60, loop=0)


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--steps", type=int, help="a cap on the generator's steps")
    options = parser.parse_args()
    options.extra = ["--steps", options.steps] if options.steps else []
    options.out.mkdir(parents=True, exist_ok=True)
    titles = "Forecast, dB", "Obedience", "Moves as asked", f"All three after {_LONG}"
    print_header("Data", *titles, "Read back at the end (in real clips)", "CPU, memory")
    for name in options.names:
        if own := {"robot": robot, "vizdoom": vizdoom, "readme": readme}.get(name):
            own(options)
        else:
            with_actions(name, options)


if __name__ == "__main__":
    main()
