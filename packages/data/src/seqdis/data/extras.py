"""The refusal for want of an optional library."""

from collections.abc import Iterator
from contextlib import contextmanager

from seqdis.core import InputError


def advice_to_install(extra: str, package: str) -> str:
    # No index has seqdis itself, so the command names the library.
    return f"the extra seqdis[{extra}], which is not installed. Add it with: pip install {package}"


@contextmanager
def needing_extra(extra: str, package: str, subject: object) -> Iterator[None]:
    """Wrap the import of an extra's library. `subject` is the file or task that needs it."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{subject} needs {advice_to_install(extra, package)}") from error
