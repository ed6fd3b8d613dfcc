"""What two codes describe on KTH and VizDoom, if they minimise the distortion as HQA's do.

With two codes a decoder draws two clips, so the best that it can do is 2-means. This runs it on
what the paper's route is given: the differences of KTH's frames, and VizDoom's grey frames.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measured import print_header, print_row
from pdvae_runs import Trials, arguments
from sklearn.cluster import KMeans
from sklearn.metrics import balanced_accuracy_score

from seqdis.core.data.sequences import Array
from seqdis.data.datasets.kth import read_passes

FRAMES, STRIDE = 20, 4
# A change of this many grey levels is the person's.
MOVEMENT = 40


def explained(features: Array, groups: Array) -> float:
    """Return the share of the variance that the groups' means explain."""
    parts = [features[groups == group] for group in np.unique(groups)]
    return 1 - sum(len(part) * part.var(0).sum() for part in parts) / (
        len(features) * features.var(0).sum()
    )


def agreement(truth: Array, codes: Array) -> float:
    score = balanced_accuracy_score(truth, codes)
    return max(score, 1 - score)


def moves_right(changes: Array) -> bool:
    steps, _, columns = np.nonzero(abs(changes) > MOVEMENT)
    return np.cov(steps, columns)[0, 1] > 0


def kth_inputs(root: Path) -> Iterator[tuple[str, Array, Array]]:
    """Yield the paper's input, other ways to cut it, and one that ignores where the person is."""
    windows, notes = [], []
    for one in read_passes(root)[0]:
        changes = np.diff(one.frames.astype(np.float32), axis=0)
        rightwards = moves_right(changes)
        for first in range(0, len(one.frames) - FRAMES + 1, STRIDE):
            windows.append(changes[first : first + FRAMES - 1])
            notes.append((one.action == 0, first == 0, rightwards))
    clips, (action, opening, right) = np.stack(windows), np.array(notes).T
    seen = abs(clips).max((2, 3)).min(1) > MOVEMENT
    mirrored = np.where(right[:, None, None, None], clips, clips[..., ::-1])
    yield "KTH", clips, action
    yield "A person in every frame", clips[seen], action[seen]
    yield "Mirrored to one direction", mirrored, action
    yield "The first window of each pass", clips[opening], action[opening]
    yield "Those, mirrored", mirrored[opening], action[opening]
    yield "Root mean square of each row", np.sqrt(np.square(clips).mean((1, 3))), action


def main() -> None:
    options = arguments(__doc__, seeds=3).parse_args()
    doom = Trials(options, "vizdoom").parts()[0]
    grey = np.asarray(doom) @ np.array([0.299, 0.587, 0.114], np.float32)
    assert doom.labels is not None
    print_header("Input", "Clips", "Accuracy", "Variance explained: codes", "labels")
    for name, values, labels in *kth_inputs(options.data / "kth"), ("VizDoom", grey, doom.labels):
        features = values.reshape(len(values), -1)
        fits = (KMeans(2, n_init=2, random_state=seed) for seed in range(options.seeds))
        codes = [fit.fit_predict(features) for fit in fits]
        print_row(
            name,
            len(features),
            ", ".join(f"{100 * agreement(labels, each):.0f}" for each in codes),
            f"{100 * max(explained(features, each) for each in codes):.1f}",
            f"{100 * explained(features, labels):.1f}",
        )


if __name__ == "__main__":
    main()
