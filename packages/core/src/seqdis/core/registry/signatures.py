"""Whether a plugin's factory takes the arguments that it is about to get."""

import inspect
from collections.abc import Callable


def refusal(factory: Callable[..., object], *arguments: object) -> str | None:
    """Return why the call would fail, without making it. None if it would not."""
    try:
        inspect.signature(factory).bind(*arguments)
    except TypeError as error:
        return str(error)
    return None
