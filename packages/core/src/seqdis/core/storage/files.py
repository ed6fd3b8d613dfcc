"""Atomic writes, the cache folder, and recognising unedited results."""

import hashlib
import os
import uuid
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from seqdis.core.errors import InputError
from seqdis.core.registry.registry import Registry

PARTIAL = ".partial-"
# The lock is held by another process, or the file system has no locks.
_NO_LOCK = (OSError, NotImplementedError)


def cache_home(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seqdis" / name


def write(
    result: object, path: str | os.PathLike[str], *, registry: Registry | None = None
) -> None:
    """Write what a run returned, in the format that the suffix of `path` names."""
    target = Path(path)
    writer = (registry or Registry.installed()).for_file("writer", target).load()
    with result_file(target) as temporary:
        try:
            writer(result, temporary)
        except InputError as error:
            raise InputError(f"{target}: {error}") from error


@contextmanager
def result_file(path: Path, *, keep_edited: bool = False) -> Iterator[Path]:
    """Write a result atomically, and record the hash by which `is_unedited` knows it.

    Args:
        keep_edited: Rename an edited file at `path` in place of replacing it. This is for files
            whose name the user does not choose.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as temporary:
            yield temporary
            # Without a cache the result is still good. It just counts as edited.
            with suppress(OSError):
                (record := _hash_record(temporary)).parent.mkdir(parents=True, exist_ok=True)
                record.touch()
            if keep_edited and path.is_file() and not is_unedited(path):
                _move_aside(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error


def is_unedited(path: Path) -> bool:
    """Tell whether a file is, byte for byte, a result that this user's seqdis wrote."""
    return _hash_record(path).exists()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the same suffix, and rename it to `path` if all went well.

    A killed process cannot delete its temporary file, so the next write in that folder does. A
    lock tells it from the file of a process that is still writing.
    """
    for lock in path.parent.glob(f"{PARTIAL}*.lock"):
        with suppress(*_NO_LOCK):
            with FileLock(lock).acquire(blocking=False):
                lock.with_suffix("").unlink(missing_ok=True)
            lock.unlink()
    temporary = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}{path.suffix.lower()}")
    lock = Path(f"{temporary}.lock")
    with ExitStack() as cleanup:
        cleanup.callback(lock.unlink, missing_ok=True)
        with suppress(*_NO_LOCK):
            cleanup.enter_context(FileLock(lock))
        cleanup.callback(temporary.unlink, missing_ok=True)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)


def _hash_record(path: Path) -> Path:
    with path.open("rb") as file:
        return cache_home("written") / hashlib.file_digest(file, "sha256").hexdigest()


def _move_aside(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}-kept-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    warnings.warn(f"{path} may have been edited, so it is kept as {kept.name}.", stacklevel=2)
