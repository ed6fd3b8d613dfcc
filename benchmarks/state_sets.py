"""The real sets on which discovery is trained and scored, and random variants of them."""

from pathlib import Path

import numpy as np
import polars as pl
from state_prior import Problem, with_a_copy

from seqdis.core.data.sequences import Array

# The series of these sets have labels of their own, so each is fitted alone.
ALONE = ("tssb", "mocap", "skab", "actrectut", "ecg", "chords")
TOGETHER = ("birdsong", "gaze", "emg", "occupancy", "bees", "wells", "hydraulic")
BENCHMARKS = (*ALONE, "hapt", *TOGETHER)
# No score on these was seen until the method was fixed.
SET_ASIDE = ("gaze", "bees", "hydraulic")
_TABLES = {
    "hapt": "pose/hapt/hapt_waist_acc.csv",
    "basic_motions": "timeseries/basic_motions.csv",
    "japanese_vowels": "timeseries/japanese_vowels.csv",
}
DOMAINS = (*BENCHMARKS, "basic_motions", "japanese_vowels")


def problems(data: Path, domain: str) -> list[Problem]:
    if domain in _TABLES:
        table = pl.read_csv(data / _TABLES[domain], infer_schema_length=None)
        parts = table.drop("time", "label").partition_by("sequence", include_key=False)
        labels = table["label"].rank("dense").cast(int).fill_null(0).to_numpy() - 1
        return [Problem([part.to_numpy() for part in parts], labels)]
    files = [dict(np.load(file)) for file in sorted((data / "states" / domain).glob("*.npz"))]
    return [
        Problem([one["x"] for one in group], np.concatenate([one["labels"] for one in group]))
        for group in ([[one] for one in files] if domain in ALONE else [files])
    ]


def _with_some_states(x: Array, labels: Array, random: np.random.Generator) -> tuple[Array, Array]:
    states = random.permutation(np.unique(labels[labels >= 0]))
    kept = np.isin(labels, states[: random.integers(1, len(states) + 1)])
    return (x[kept], labels[kept]) if kept.sum() > 200 else (x, labels)


def variant(problem: Problem, random: np.random.Generator) -> Problem:
    """Keep some recordings, states, steps or channels; add noise or a copy; or cut a file."""
    ends = np.cumsum([len(one) for one in problem.recordings])
    pairs = list(zip(problem.recordings, np.split(problem.labels, ends[:-1]), strict=True))
    fewest = max(1, 2000 * len(pairs) // ends[-1])
    count = np.exp(random.uniform(np.log(min(fewest, len(pairs))), np.log(len(pairs) + 1)))
    pairs = [pairs[index] for index in random.permutation(len(pairs))[: int(count)]]
    if random.random() < 0.5 and np.count_nonzero(np.diff(problem.labels)) < ends[-1] / 200:
        pairs = [_with_some_states(*pairs[0], random)] if len(pairs) == 1 else pairs
    if random.random() < 0.4 and np.count_nonzero(np.diff(problem.labels)) < ends[-1] / 40:
        pairs = [(x[::2], labels[::2]) for x, labels in pairs]
    if random.random() < 0.3 and len(pairs) < 4:
        cut = int(random.uniform(0.25, 0.75) * len((first := pairs.pop())[0]))
        pairs += [(first[0][:cut], first[1][:cut]), (first[0][cut:], first[1][cut:])]
    channels = pairs[0][0].shape[1]
    kept = random.random(channels) < random.choice([1, 0.7 if channels > 4 else 1])
    kept[random.integers(channels)] = True
    noise = random.choice([0, 0, 0, 0, 3, 20])
    varied = Problem(
        [np.c_[x[:, kept], random.normal(size=(len(x), noise))] for x, _ in pairs],
        np.concatenate([labels for _, labels in pairs]),
    )
    return with_a_copy(varied, random) if random.random() < 0.12 else varied
