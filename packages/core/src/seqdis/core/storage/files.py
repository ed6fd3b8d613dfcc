"""Writing files so that they appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqdis.core.errors import InputError
from seqdis.core.registry.registry import Registry

PARTIAL = ".partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the same suffix, and rename it to `path` if all went well."""
    temporary = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}{path.suffix.lower()}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write(
    result: object, path: str | os.PathLike[str], *, registry: Registry | None = None
) -> None:
    """Write what a run returned, in the format that the suffix of `path` names."""
    target = Path(path)
    writer = (registry or Registry.installed()).for_file("writer", target).load()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic(target) as temporary:
            writer(result, temporary)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror or error}.") from error
    except InputError as error:
        raise InputError(f"{target}: {error}") from error
