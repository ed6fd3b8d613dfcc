"""Real sets of labelled sequences: from the UCR and UEA archives, and cut from recordings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from seqdis.core import Registry, Sequences
from seqdis.core.config.resolve import resolve_data
from seqdis.core.data.sequences import Array
from seqdis.core.reading.dataset import open_dataset

TUNING = [
    "Libras",
    "PickupGestureWiimoteZ",
    "GunPoint",
    "BasicMotions",
    "JapaneseVowels",
    "ArrowHead",
    "ItalyPowerDemand",
]
SET_ASIDE = ["OSULeaf", "HAPT windows", "Birdsong syllables"]
_WINDOW = 128


def read(name: str, data: Path, aeon: Path) -> Sequences:
    """`aeon` is the folder aeon/datasets/data of that package."""
    match name:
        case "Libras":
            return _open(data / "timeseries/libras.csv")
        case "HAPT windows":
            recordings = _open(data / "pose/hapt/hapt_waist_acc.csv")
            pairs = [
                (bout[start : start + _WINDOW], label)
                for bout, label in _bouts(recordings.values, np.asarray(recordings.step_labels))
                for start in range(0, len(bout) - _WINDOW + 1, _WINDOW)
                if label
            ]
        case "Birdsong syllables":
            songs = map(np.load, sorted(data.glob("states/birdsong/*.npz")))
            pairs = [one for song in songs for one in _bouts(song["x"], song["labels"])]
            pairs = [(bout, label) for bout, label in pairs if label > 0]
        case _:
            parts = [_open(aeon / name / f"{name}_{part}.ts") for part in ("TRAIN", "TEST")]
            pairs = [
                one
                for part in parts
                for one in zip(part.arrays(), np.asarray(part.labels), strict=True)
            ]
    arrays, labels = zip(*pairs, strict=True)
    return Sequences.from_arrays(list(arrays), np.array(labels))


def _open(file: Path) -> Sequences:
    registry = Registry.installed()
    return open_dataset(resolve_data({"data.source": str(file)}, registry), registry).sequences


def _bouts(values: Array, labels: Array) -> Iterator[tuple[Array, Array]]:
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return zip(np.split(values, changes), labels[np.r_[0, changes]], strict=True)
