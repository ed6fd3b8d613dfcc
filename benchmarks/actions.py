"""Finding actions in video with no labels: synthetic scenes, Atari games, and a mouse from above.

Scenes and games train on 60 episodes with K given, and are scored on 20 others.
"""

import time
from argparse import Namespace
from pathlib import Path
from typing import Any

import games
import numpy as np
import scenes
import torch
from measured import arguments, print_header, print_row
from scipy.optimize import linear_sum_assignment
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import adjusted_mutual_info_score, confusion_matrix

from seqdis.core import Batch, Run, train
from seqdis.core.data.sequences import Array
from seqdis.seqvae.generators.followed_subject.follower import Follower
from seqdis.seqvae.generators.followed_subject.scene import LONGEST_PIECE
from seqdis.seqvae.policies.finder import PolicyFinder

_TRAINED, _TESTED = 60, 20
_COLUMNS = "Default level", "Best level", "Supervised", "Share", "CPU seconds"
_NEIGHBOURS = range(-4, 5)


def accuracy(actions: Array, policies: Array) -> float:
    counts = confusion_matrix(actions.ravel(), policies)
    return float(counts[linear_sum_assignment(-counts)].sum() / counts.sum())


def supervised(run: Run, frames: Array, actions: Array) -> float:
    """Extra trees that are taught the actions, on the run's features of 9 frames."""
    assert isinstance(run.model, PolicyFinder)
    batch = Batch.of(torch.from_numpy(frames).movedim(-1, 2) / 255)
    features = np.nan_to_num(run.model.step_features(batch))
    windows = np.hstack([np.roll(features, shift, 0) for shift in _NEIGHBOURS])
    trees = ExtraTreesClassifier(50, min_samples_leaf=2, random_state=0)
    taught, tested = np.split(windows, [actions[:_TRAINED].size])
    trees.fit(taught, actions[:_TRAINED].ravel())
    return float(trees.score(tested, actions[_TRAINED:].ravel()))


def found(name: str, frames: Array, actions: Array, options: Namespace, *, compare: bool) -> None:
    started = time.process_time()
    run = _trained(frames[:_TRAINED], options.out / name, policies=int(actions.max()) + 1)
    seconds = time.process_time() - started
    scores = [
        accuracy(actions[_TRAINED:], run.segment(frames[_TRAINED:], level=n, styles=False).policy)
        for n in range(len(run.levels))
    ]
    ceiling = supervised(run, frames, actions) if compare else 1.0
    figures = scores[0], max(scores), ceiling, max(scores) / ceiling
    print_row(name, *(f"{one:.2f}" for one in figures), f"{seconds:.0f}")


def mouse(options: Namespace) -> None:
    """Labels that are shifted in time show the AMI that long bouts have by chance."""
    source = options.data / "open_field"
    run = _trained(source, options.out / "mouse", ignore="direction")
    data = run.read(source)
    follower = next(one for one in run.model.modules() if isinstance(one, Follower))
    pieces = (torch.from_numpy(np.array(data.values))[:, None] / 255).split(LONGEST_PIECE)
    tracks = [follower.track(piece) for piece in pieces]
    angle = np.concatenate([track.angle for track in tracks])
    x, y = np.concatenate([track.centre for track in tracks]).T
    policy = run.segment(data, styles=False).policy
    print_header(f"{run.levels[0].policies} policies against", "AMI", "Shifted in time")
    for name, classes in (
        ("Heading", angle % (2 * np.pi) // (np.pi / 4)),
        ("Place", 3 * _quantile(x, 3) + _quantile(y, 3)),
        ("Speed", _quantile(np.hypot(np.gradient(x), np.gradient(y)), 4)),
    ):
        own, *shifted = (
            adjusted_mutual_info_score(classes, np.roll(policy, quarters * len(policy) // 4))
            for quarters in range(4)
        )
        print_row(name, f"{own:.2f}", f"{np.mean(shifted):.2f}")


def _trained(data: Array | Path, out: Path, **options: Any) -> Run:
    return train(data=data, out=out, overwrite=True, generator=False, device="cpu", **options)


def _quantile(values: Array, count: int) -> Array:
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)


def main() -> None:
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--scenes", nargs="*", type=int, default=list(scenes.TEST_SEEDS))
    parser.add_argument("--games", nargs="*", choices=games.ACTIONS, default=list(games.ACTIONS))
    parser.add_argument("--no-mouse", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print_header("Data", *_COLUMNS)
    for seed in options.scenes:
        scene = scenes.scene(seed, episodes=_TRAINED + _TESTED)
        found(f"scene-{seed}", scene.frames, scene.actions, options, compare=False)
    for game in options.games:
        found(game, *games.record(game, episodes=_TRAINED + _TESTED), options, compare=True)
    if not options.no_mouse:
        mouse(options)


if __name__ == "__main__":
    main()
