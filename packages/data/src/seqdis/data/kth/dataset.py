"""Clips of running and walking, split by person."""

from functools import partial
from pathlib import Path

import numpy as np
from attrs import evolve

from seqdis.core import DataDescription, Dataset, InputError, Sequences, Split
from seqdis.core.data.sequences import Array
from seqdis.core.data.windows import Windows
from seqdis.data.kth.components import KthConfig
from seqdis.data.kth.files import ACTIONS, download, read_passes

_RATE = 25.0
_TRAIN = (11, 12, 13, 14, 15, 16, 17, 18)
_TEST = (2, 3, 5, 6, 7, 8, 9, 10, 22)


def kth(config: KthConfig) -> Dataset:
    """Each pass is cut into clips that follow one another. Training draws from all its windows."""
    root = download() if config.root is None else Path(config.root).expanduser()
    passes, absent = read_passes(root)
    length = config.length
    passes = [one for one in passes if len(one.frames) >= length]
    cuts = [(one, at) for one in passes for at in range(0, len(one.frames) - length + 1, length)]
    if not cuts:
        raise InputError(f"No pass in {root} has the {length} frames of data.length.")
    persons = np.array([one.person for one, _ in cuts])
    split = _split(persons, config.test_persons)
    clips = Sequences.from_array(
        [one.frames[at : at + length] for one, at in cuts], [one.action for one, _ in cuts]
    )
    trained = [one for one in passes if one.person in persons[split.train]]
    whole = Sequences.from_arrays([one.frames for one in trained], [one.action for one in trained])
    notice = f"{absent} of the listed outdoor videos are not in {root}, so this is not the KTH set."
    return Dataset(
        sequences=evolve(
            clips,
            ids=np.array([f"{one.video}:{one.first + at}" for one, at in cuts]),
            groups=np.array([f"person{person:02}" for person in persons]),
            class_names=ACTIONS,
            rate=_RATE,
            notices=(notice,) if absent else (),
        ),
        split=split,
        stream=partial(Windows, whole, DataDescription.of(whole), labelled=True),
    )


def _split(persons: Array, held_out: tuple[int, ...]) -> Split:
    present = sorted(set(persons.tolist()))
    if missing := sorted(set(held_out) - set(present)):
        raise InputError(f"data.test_persons names {missing}, but there are only {present}.")
    tested = np.isin(persons, held_out or _TEST)
    trained = ~tested if held_out else np.isin(persons, _TRAIN)
    if not (tested.any() and trained.any()):
        raise InputError(
            f"The persons {present} leave nobody to train on, or nobody to test on. "
            "Name some, but not all, in data.test_persons."
        )
    return Split(
        train=np.flatnonzero(trained),
        validation=np.flatnonzero(~trained & ~tested),
        test=np.flatnonzero(tested),
    )
