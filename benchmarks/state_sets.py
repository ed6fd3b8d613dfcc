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
OTHERS = ("mice_from_above", "mice_in_3d", "libras")
_TABLES = {
    "hapt": "pose/hapt/hapt_waist_acc.csv",
    "basic_motions": "timeseries/basic_motions.csv",
    "japanese_vowels": "timeseries/japanese_vowels.csv",
}
DOMAINS = (*BENCHMARKS, "basic_motions", "japanese_vowels", *OTHERS)


def _numbered(labels: pl.Series) -> Array:
    return labels.rank("dense").cast(int).fill_null(0).to_numpy() - 1


def _mice_from_above(data: Path) -> list[Problem]:
    """The tracker's raw coordinates, labelled by freezing."""
    folder, found = data / "pose/mice_2d", []
    for tracks, table in ("tracks", "labels.csv"), ("other_rig", "other_rig_labels.csv"):
        for (name,), bouts in pl.read_csv(folder / table).group_by("sequence", maintain_order=True):
            x = np.loadtxt(folder / tracks / f"{name}DLC.csv", delimiter=",", skiprows=3)[:, 1:]
            labels = np.full(len(x), -1)
            for first, last, kind in bouts.select("start", "end", "name").rows():
                labels[first : last + 1] = kind == "freezing"
            found.append(Problem([x[:, np.arange(x.shape[1]) % 3 < 2]], labels))
    return found


def _mice_in_3d(data: Path) -> list[Problem]:
    """The heights and speeds of the parts, and their distances from the nose."""
    tables = [*map(pl.read_csv, sorted((data / "pose/mice_3d").glob("*.csv.gz")))]
    recordings = []
    for table in tables:
        parts = table.drop("frame", "label").to_numpy().reshape(len(table), -1, 3)
        lengths = np.linalg.norm(
            np.c_["1", np.gradient(parts, axis=0), parts[:, 1:] - parts[:, :1]], axis=2
        )
        recordings.append(np.c_[parts[..., 2], lengths])
    return [Problem(recordings, _numbered(pl.concat([one["label"].cast(str) for one in tables])))]


def _libras(data: Path) -> list[Problem]:
    """Gestures end to end, six of a kind in a row, from five groups of three kinds."""
    table = pl.read_csv(data / "timeseries/libras.csv", infer_schema_length=None)
    gestures = table.drop("sequence", "time", "label").to_numpy().reshape(360, -1, 2)
    kinds = _numbered(table["label"]).reshape(360, -1)
    rows, found = np.argsort(kinds[:, 0], kind="stable").reshape(5, 12, 6), []
    for own in np.random.default_rng(0).permutation(rows, axis=1).reshape(5, -1):
        found.append(Problem([gestures[own].reshape(-1, 2)], kinds[own].ravel()))
    return found


_DERIVED = dict(zip(OTHERS, (_mice_from_above, _mice_in_3d, _libras), strict=True))


def problems(data: Path, domain: str) -> list[Problem]:
    if domain in _DERIVED:
        return _DERIVED[domain](data)
    if domain in _TABLES:
        table = pl.read_csv(data / _TABLES[domain], infer_schema_length=None)
        parts = table.drop("time", "label").partition_by("sequence", include_key=False)
        return [Problem([part.to_numpy() for part in parts], _numbered(table["label"]))]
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
    if random.random() < 0.5 and (steps := len(pairs[0][0])) > 2000:
        kept = slice(start := random.integers(steps // 2), start + steps // 2)
        pairs = [
            (x[kept], labels[kept]) for x, labels in pairs if (labels[kept] >= 0).sum() > 200
        ] or pairs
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
