"""Pictures: each stack is a clip, and so is each folder of frames, in their natural order."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import VideoConfig
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array
from seqdis.data.readers.components import PICTURE_SUFFIXES
from seqdis.data.readers.folders import files_to_read
from seqdis.data.readers.video.clip import WHITE_16, Clip, UnreadableClipError
from seqdis.data.readers.video.collection import read_clips
from seqdis.data.readers.video.opening import opened_video
from seqdis.data.readers.video.stacks import is_stack, stack_clips


def read_frames(path: Path, config: VideoConfig) -> Sequences:
    if not path.is_dir() and not is_stack(path):
        raise InputError(f"{path} is one picture. Pass the folder that holds all the frames.")
    files, notices = files_to_read(path, PICTURE_SUFFIXES, config)
    folders: dict[str, dict[str, Path]] = {}
    for name, file in files.items():
        folders.setdefault(PurePosixPath(name).parent.as_posix(), {})[name] = file
    sources: dict[str, list[Path]] = {}
    stills = []
    for folder, own in folders.items():
        if stacks := _stacks_among(own):
            sources |= {name: [own[name]] for name in stacks}
            stills += sorted(own.keys() - stacks)
        else:
            sources[path.name if folder == "." else folder] = list(own.values())
    notices += [f"Skipped because they are single pictures: {listed(stills)}."] * bool(stills)
    return read_clips(path, sources, partial(_open_clips, config.fps), config).noting(*notices)


def _stacks_among(files: dict[str, Path]) -> list[str]:
    """Beside stacks, single pictures are projections or masks. The largest file tells if any is."""
    largest = max(files.values(), key=lambda file: file.stat().st_size if file.exists() else 0)
    return [name for name, file in files.items() if is_stack(file)] if is_stack(largest) else []


def _open_clips(fps: float | None, files: list[Path]) -> list[Clip]:
    if len(files) == 1 and is_stack(files[0]):
        return stack_clips(files[0], fps)
    return [_open_clip(files)]


@contextmanager
def _upright(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as picture:
            if getattr(picture, "n_frames", 1) > 1 and picture.format != "MPO":
                raise UnreadableClipError(f"has several frames in one file, {path.name}")
            yield ImageOps.exif_transpose(picture)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadableClipError(f"has a frame that cannot be read, {path.name}") from error


def _open_clip(files: list[Path]) -> Clip:
    with _upright(files[0]) as first:
        width, height = first.size
        unbounded = first.mode in ("I", "F")
        deep = unbounded or first.mode.startswith("I;16")
    reader = _deep_grey if deep else _deep_colour if _has_deep_colour(files[0]) else None
    return Clip(
        height=height,
        width=width,
        rate=None,
        length=len(files),
        frames=partial(_frames, files),
        deep_frames=reader and partial(reader, files),
        white=None if unbounded else WHITE_16,
    )


def _has_deep_colour(path: Path) -> bool:
    """Pillow calls such a picture RGB, and only its decoder's arguments tell."""
    with Image.open(path) as picture:
        return any(";16" in str(arguments) for *_, arguments in picture.tile)


def _frames(files: list[Path], height: int, width: int) -> Iterator[tuple[float, Array]]:
    for number, file in enumerate(files):
        with _upright(file) as picture:
            # Converting would clip 16 bits to white.
            if picture.mode.startswith("I;16"):
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            elif picture.mode == "P":
                picture = picture.convert("RGBA")
            small = picture.convert("RGB").resize((width, height), Image.Resampling.BOX)
        yield number, np.asarray(small)


def _deep_grey(files: list[Path], height: int, width: int) -> Iterator[tuple[float, Array]]:
    for number, file in enumerate(files):
        with _upright(file) as picture:
            grey = picture if len(picture.getbands()) == 1 else picture.convert("F")
            values = Image.fromarray(np.asarray(grey, np.float32))
        yield number, np.asarray(values.resize((width, height), Image.Resampling.BOX))[..., None]


def _deep_colour(files: list[Path], height: int, width: int) -> Iterator[tuple[float, Array]]:
    """Pillow would keep only the upper 8 bits."""
    for number, file in enumerate(files):
        with opened_video(file) as (picture, stream):
            for frame in islice(picture.decode(stream), 1):
                small = frame.reformat(width, height, "rgb48le", interpolation="AREA")
                yield number, small.to_ndarray()
