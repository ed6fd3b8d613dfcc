"""From many clips to sequences of one size and rate, whose values stay on disk."""

import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from attrs import define, evolve, field

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import FULL_RANGE, VideoConfig
from seqdis.core.data.sequences import Array, check_layout
from seqdis.core.storage.files import atomic
from seqdis.data.readers.folders import folder_labels
from seqdis.data.readers.meta import with_meta
from seqdis.data.readers.video.cache import CacheEntry, cache_folder, remove_unused
from seqdis.data.readers.video.clip import (
    Clip,
    UnreadableClipError,
    common_rate,
    common_size,
    letterboxed,
    resampled,
)
from seqdis.data.readers.video.levels import found_levels, levels_notices, with_levels

# Compression tints grey video a little, so colour is a wider spread between red, green and blue.
_COLOUR_SPREAD = 12
_COLOUR_SHARE = 0.002
_LUMA = np.array([77, 150, 29], np.uint16)
_PIXELS_PER_CHUNK = 2**20
MAX_DECODED_BYTES = 256 * 2**30
MAX_CLIPS = 100_000
# A source holds one clip, unless it is a stack with several stage positions.
Opener = Callable[[list[Path]], list[Clip]]


@define(kw_only=True)
class Written:
    """What one clip added to the file: for each step, the fields that `Sequences` has."""

    times: list[int] = field(factory=list)
    covers: list[int] = field(factory=list)
    gaps: list[bool] = field(factory=list)
    coloured: bool = False


def write_clip(
    clip: Clip, out: BinaryIO, size: tuple[int, int], rate: float | None, *, grey: bool
) -> Written:
    """Append a clip at the common size and rate."""
    written, kept = Written(), 0
    for step in resampled(letterboxed(clip, *size), clip.rate, rate):
        if step is None:
            written.covers[kept] += 1
            continue
        if step.frame is not None:
            kept = len(written.times)
        written.times.append(written.times[kept] if step.frame is None else step.frame)
        written.covers.append(int(step.frame is not None))
        written.gaps.append(step.after_gap)
        written.coloured = written.coloured or (not grey and _has_colour(step.pixels))
        out.write((_to_grey(step.pixels) if grey else step.pixels).tobytes())
    return written


def make_grey(path: Path) -> None:
    """Turn a file of RGB pixels to grey in place."""
    with path.open("rb") as source, path.open("rb+") as out:
        while block := source.read(3 * _PIXELS_PER_CHUNK):
            out.write(_to_grey(np.frombuffer(block, np.uint8).reshape(-1, 3)).tobytes())
        out.truncate()


def _has_colour(pixels: Array) -> bool:
    red, green, blue = pixels.transpose(2, 0, 1).astype(np.int16)
    spread = np.maximum(np.abs(red - green), np.abs(blue - green))
    return bool((spread > _COLOUR_SPREAD).mean() > _COLOUR_SHARE)


def _to_grey(pixels: Array) -> Array:
    return ((pixels @ _LUMA + 128) >> 8).astype(np.uint8)


def read_clips(
    origin: Path, sources: dict[str, list[Path]], opener: Opener, config: VideoConfig
) -> Sequences:
    """Read the clips that `sources` lists with their files, from the cache if they are in it."""
    if len(sources) > MAX_CLIPS:
        raise InputError(f"{origin} has {len(sources):,} clips, past the limit of {MAX_CLIPS:,}.")
    entry = CacheEntry.of(sources, [config.shape or config.size, config.fps, config.levels])
    if (sequences := entry.read()) is None:
        try:
            cache_folder().mkdir(parents=True, exist_ok=True)
            remove_unused()
            with entry.locked():
                if (sequences := entry.read()) is None:
                    frames = entry.new_frames()
                    sequences = _decode(origin, sources, opener, config, frames)
                    entry.write(sequences, frames)
                    # A run asks for these files by the options that they turned out to have.
                    for levels in {config.levels, sequences.levels or FULL_RANGE}:
                        found = [sequences.step_shape, sequences.rate, levels]
                        CacheEntry.of(sources, found).write(sequences, frames)
        except OSError as error:
            raise InputError(
                f"The frames of {origin} cannot be written to {cache_folder()}: "
                f"{error.strerror}. Make room, or set XDG_CACHE_HOME to another folder."
            ) from error
    labels, notices = folder_labels(sequences.ids.tolist())
    return with_meta(evolve(sequences, labels=labels).noting(*notices), config)


def _decode(
    origin: Path, sources: dict[str, list[Path]], opener: Opener, config: VideoConfig, target: Path
) -> Sequences:
    clips: dict[str, Clip] = {}
    skipped = []
    for name, files in sources.items():
        try:
            own = opener(files)
        except UnreadableClipError as cause:
            skipped.append(f"'{name}' {cause}")
            continue
        clips |= {f"{name}#{n}" if len(own) > 1 else name: clip for n, clip in enumerate(own, 1)}
    _check_any(origin, len(clips), skipped)
    opened = list(clips.values())
    size = (config.shape[1], config.shape[2]) if config.shape else common_size(opened, config.size)
    check_layout((1, 1, *size), str(origin))
    rate = config.fps or common_rate(opened)
    grey = config.shape[:1] == (1,)
    _check_room(origin, opened, rate, math.prod(size) * (1 if grey else 3))
    levels = config.levels or found_levels(opened, size)
    written: dict[str, Written] = {}
    with atomic(target) as temporary:
        with temporary.open("wb") as out:
            for name, clip in clips.items():
                start = out.tell()
                try:
                    written[name] = write_clip(
                        with_levels(clip, levels), out, size, rate, grey=grey
                    )
                except UnreadableClipError as cause:
                    skipped.append(f"'{name}' {cause}")
                    out.truncate(out.seek(start))
        _check_any(origin, len(written), skipped)
        if not config.shape and not any(clip.coloured for clip in written.values()):
            make_grey(temporary)
            grey = True
    lengths = np.array([len(clip.times) for clip in written.values()])
    covers = np.concatenate([clip.covers for clip in written.values()])
    gaps = np.concatenate([clip.gaps for clip in written.values()])
    notices = [f"Skipped because {cause}." for cause in skipped] + levels_notices(opened, levels)
    notices += dict.fromkeys(notice for clip in opened for notice in clip.notices)
    if (covers != 1).any():
        notices.append(
            f"At {rate:.4g} frames a second, {(covers - 1).clip(0).sum():,} frames are dropped "
            f"and {(covers == 0).sum():,} repeated."
        )
    shape = (int(lengths.sum()), *size) if grey else (int(lengths.sum()), *size, 3)
    return Sequences(
        values=np.memmap(target, np.uint8, "r", shape=shape),
        lengths=lengths,
        ids=np.array(list(written)),
        times=np.concatenate([clip.times for clip in written.values()]),
        covers=covers if (covers != 1).any() else None,
        gaps=gaps if gaps.any() else None,
        rate=rate,
        levels=() if levels == FULL_RANGE else levels,
        notices=tuple(notices),
    )


def _check_any(origin: Path, count: int, skipped: list[str]) -> None:
    if not count:
        raise InputError(f"{origin} holds no video that can be read: {'; '.join(skipped[:3])}.")


def _check_room(origin: Path, clips: list[Clip], rate: float | None, frame_bytes: int) -> None:
    frames = sum(clip.length * (rate / clip.rate if rate and clip.rate else 1) for clip in clips)
    needed, free = frames * frame_bytes, shutil.disk_usage(cache_folder()).free
    if needed > min(MAX_DECODED_BYTES, free):
        limit = (
            f"the limit of {MAX_DECODED_BYTES >> 30} GiB"
            if needed > MAX_DECODED_BYTES
            else f"the {free / 2**30:.1f} GiB that are free in {cache_folder()}"
        )
        raise InputError(
            f"{origin} would decode to {needed / 2**30:.1f} GiB, past {limit}. "
            "Lower --fps, or the size with --set data.size=32."
        )
