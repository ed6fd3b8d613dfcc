"""The errors that a user is meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class SeqdisError(Exception):
    """An error whose message is complete without a traceback."""


class InputError(SeqdisError, ValueError):
    """A file, option or argument cannot be used. Nothing was changed."""


class TrainingError(SeqdisError, RuntimeError):
    """Training stopped early. The last good checkpoint is kept."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """Name the known spelling nearest to `wrong`, or all of them if none is near."""
    options = sorted(known)
    if nearest := get_close_matches(wrong, options, n=1, cutoff=0.75):
        return f"Did you mean '{nearest[0]}'?"
    return f"Known: {', '.join(options) or 'none'}."
