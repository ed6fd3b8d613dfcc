"""Decoded frames on disk, found again by the files and options that they came from."""

import hashlib
import json
import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from attrs import frozen
from filelock import BaseFileLock, FileLock

from seqdis.core import Sequences
from seqdis.core.storage.files import atomic, cache_home

_FORMAT = 3
KEPT_DAYS = 30
_ARRAYS = ("lengths", "ids", "times", "covers", "gaps")


@frozen
class CacheEntry:
    """An index file. It names a file of raw frames, which several entries may share."""

    index: Path

    @classmethod
    def of(cls, sources: dict[str, list[Path]], options: object) -> Self:
        """Changing a file, its name or an option gives another entry."""
        stamps = {name: [_stamp(file) for file in files] for name, files in sources.items()}
        key = hashlib.sha256(json.dumps([_FORMAT, stamps, options]).encode()).hexdigest()[:32]
        return cls(cache_folder() / f"{key}.npz")

    def locked(self) -> BaseFileLock:
        """Let one process decode, while others that want the same frames wait for it."""
        return FileLock(self.index.with_suffix(".lock"))

    def new_frames(self) -> Path:
        """Name a file that does not exist because Windows cannot replace one that is mapped."""
        return self.index.with_name(f"{uuid.uuid4().hex}.frames")

    def read(self) -> Sequences | None:
        """Return the sequences with their values mapped, or None if they are absent or damaged."""
        try:
            with np.load(self.index, allow_pickle=False) as file:
                parts = dict(file)
            frames = self.index.with_name(str(parts["frames"]))
            values = np.memmap(frames, np.uint8, "r", shape=tuple(parts["shape"].tolist()))
            for used in (self.index, frames):
                if os.access(used, os.W_OK):
                    used.touch()
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None
        arrays = {name: parts[name] for name in _ARRAYS if name in parts}
        return Sequences(
            values=values,
            rate=float(parts["rate"]) or None,
            levels=tuple(parts["levels"].tolist()),
            notices=tuple(parts["notices"].tolist()),
            **arrays,
        )

    def write(self, sequences: Sequences, frames: Path) -> None:
        """Describe sequences whose values are the file `frames`."""
        arrays = {name: getattr(sequences, name) for name in _ARRAYS}
        with atomic(self.index) as temporary:
            np.savez(
                temporary,
                allow_pickle=False,
                frames=frames.name,
                shape=sequences.values.shape,
                rate=sequences.rate or 0,
                levels=np.array(sequences.levels, float),
                notices=np.array(sequences.notices, str),
                **{name: array for name, array in arrays.items() if array is not None},
            )


def cache_folder() -> Path:
    return cache_home("video")


def remove_unused() -> None:
    """Delete what has not been read for `KEPT_DAYS`."""
    for file in cache_folder().iterdir():
        if (
            file.suffix in (".npz", ".frames", ".lock")
            and time.time() - _stamp(file)[2] / 1e9 > KEPT_DAYS * 86400
        ):
            # Windows refuses while another process has the file mapped.
            with suppress(OSError):
                file.unlink()


def _stamp(file: Path) -> tuple[str, int, int]:
    try:
        status = file.stat()
    except OSError:
        return str(file), 0, 0
    return str(file), status.st_size, status.st_mtime_ns
