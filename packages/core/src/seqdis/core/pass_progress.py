"""How far a long pass over the data has come, for whoever watches.

Readers and writers are plugins with fixed arguments, so no callback can be handed to them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def tell_progress(work: str, share: float) -> None:
    """Say that this share of the work is done."""
    if watcher := _watcher.get():
        watcher(work, share)
