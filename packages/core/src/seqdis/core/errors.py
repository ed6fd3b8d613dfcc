"""The errors that a user is meant to read."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from seqdis.core.flags import for_caller

_NO_MEMORY = re.compile(r"(?P<gpu>out of memory|_ALLOC_FAILED)|DefaultCPUAllocator: ")


class SeqdisError(Exception):
    """An error whose message is complete without a traceback.

    Write options in it as flags. Outside a command they are shown as Python's arguments.
    """

    def __str__(self) -> str:
        return for_caller(super().__str__())


class InputError(SeqdisError, ValueError):
    """A file, option or argument cannot be used. Nothing was changed."""


class TrainingError(SeqdisError, RuntimeError):
    """Training stopped early. The last good checkpoint is kept."""


@contextmanager
def lack_of_memory_as(kind: type[SeqdisError], advice: str) -> Iterator[None]:
    """Say what to lower when a device or the machine cannot give torch the memory it asks for."""
    try:
        yield
    except RuntimeError as error:
        # Only CUDA has a class for this, and naming that would import torch.
        if isinstance(error, SeqdisError) or not (said := _NO_MEMORY.search(str(error))):
            raise
        raise kind(
            f"The {'GPU' if said['gpu'] else 'machine'} ran out of memory. {advice}"
        ) from error


def suggest(wrong: str, known: Iterable[str]) -> str:
    """Name the known spelling nearest to `wrong`, or all of them if none is near."""
    options = sorted(known)
    if nearest := get_close_matches(wrong, options, n=1, cutoff=0.75):
        return f"Did you mean '{nearest[0]}'?"
    return f"Known: {', '.join(options) or 'none'}."
