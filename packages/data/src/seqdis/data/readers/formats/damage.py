"""The refusal of a file that its library cannot read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqdis.core import InputError


@contextmanager
def refusing_damage(path: Path, called: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file, and lets any built-in one through."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is cut off, or is not {called}: {cause}") from error
