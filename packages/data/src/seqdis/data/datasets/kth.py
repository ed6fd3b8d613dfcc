"""KTH Actions (Schüldt, Laptev and Caputo, 2004), as the PDVAE paper prepares it."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from attrs import evolve
from PIL import Image

from seqdis.core import DataDescription, Dataset, InputError, Sequences, Split
from seqdis.core.data.sequences import Array
from seqdis.core.data.windows import Windows
from seqdis.core.storage.files import cache_home
from seqdis.data.datasets.components import KthConfig
from seqdis.data.readers.video.clip import UnreadableClipError
from seqdis.data.readers.video.opening import opened_video

ACTIONS = ("running", "walking")
SITE = "https://www.csc.kth.se/cvap/actions"
_INDEX = "00sequences.txt"
_SIDE = 64
# The scene d4 is indoors.
_LISTED = re.compile(r"^(person(\d\d)_(running|walking)_d[123])\s+frames\s+(.*)$", re.MULTILINE)
_RATE = 25.0
_TRAIN = (11, 12, 13, 14, 15, 16, 17, 18)
_TEST = (2, 3, 5, 6, 7, 8, 9, 10, 22)


class Pass(NamedTuple):
    """One walk or run across the scene. `first` counts the video's frames from 0."""

    video: str
    person: int
    action: int
    first: int
    frames: Array


def download() -> Path:
    root = cache_home("kth")
    try:
        root.mkdir(parents=True, exist_ok=True)
        for name in (_INDEX, *(f"{action}.zip" for action in ACTIONS)):
            if not (root / name).exists():
                torch.hub.download_url_to_file(f"{SITE}/{name}", str(root / name))
    except OSError as error:
        raise InputError(
            f"KTH could not be downloaded ({error}). Put {_INDEX}, running.zip and walking.zip "
            f"from {SITE} in a folder, and add --set data.root=FOLDER."
        ) from error
    return root


def read_passes(root: Path) -> tuple[list[Pass], int]:
    """Return the passes of the videos that are there, and how many listed videos are not."""
    index = next(iter(sorted(root.rglob(_INDEX))), None)
    if index is None:
        raise InputError(f"data.root {root} has no {_INDEX}. It is at {SITE}.")
    videos = {
        file.name.removesuffix(".avi").removesuffix("_uncomp"): file for file in _videos(root)
    }
    listed = _LISTED.findall(index.read_text(encoding="latin-1"))
    passes = []
    for name, person, action, ranges in listed:
        if name in videos:
            frames = _decoded(videos[name])
            for first, last in re.findall(r"(\d+)\s*-\s*(\d+)", ranges):
                kept = frames[int(first) - 1 : int(last)]
                passes.append(Pass(name, int(person), ACTIONS.index(action), int(first) - 1, kept))
    if not passes:
        raise InputError(f"data.root {root} has no video such as person01_running_d1_uncomp.avi.")
    return passes, sum(name not in videos for name, *_ in listed)


def prepared(frame: Image.Image) -> Array:
    """Crop the central square, shrink it to 64×64, and double its contrast about its mean."""
    side = min(frame.size)
    left, top = (frame.width - side) / 2, (frame.height - side) / 2
    square = frame.resize(
        (_SIDE, _SIDE), Image.Resampling.BILINEAR, (left, top, left + side, top + side)
    )
    pixels = np.asarray(square, np.float32)
    return (2 * pixels - pixels.mean()).round().clip(0, 255).astype(np.uint8)


def _videos(root: Path) -> Iterator[Path | zipfile.Path]:
    for archive in sorted(path for action in ACTIONS for path in root.rglob(f"{action}.zip")):
        try:
            opened = zipfile.ZipFile(archive)
        except zipfile.BadZipFile as error:
            raise InputError(f"{archive} is cut off or damaged. Download it again.") from error
        yield from (zipfile.Path(opened, name) for name in opened.namelist())
    yield from sorted(root.rglob("*.avi"))


def _decoded(video: Path | zipfile.Path) -> Array:
    try:
        with video.open("rb") as content, opened_video(content) as (file, stream):
            greys = (frame.to_ndarray(format="gray") for frame in file.decode(stream))
            return np.stack([prepared(Image.fromarray(grey)) for grey in greys])
    except (UnreadableClipError, zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"{video} cannot be read: {error}.") from error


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
