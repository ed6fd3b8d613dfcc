"""The losses of a training, logged for TensorBoard as they come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from seqdis.core import InputError

if TYPE_CHECKING:
    from seqdis.core import Progress

_FLUSH_SECONDS = 5


@contextmanager
def logged_to(
    folder: Path | None, then: Callable[["Progress"], None]
) -> Iterator[Callable[["Progress"], None]]:
    """Yield a `progress` callback that logs each record as STAGE/LOSS, and then calls `then`."""
    if folder is None:
        yield then
        return
    try:
        from torch.utils.tensorboard import SummaryWriter

        writer = SummaryWriter(str(folder), flush_secs=_FLUSH_SECONDS)
    except ImportError as error:
        raise InputError("--tensorboard needs its extra: pip install tensorboard") from error
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from error

    def log(progress: "Progress") -> None:
        for name, value in (progress.record or {}).items():
            if name not in ("stage", "step"):
                writer.add_scalar(f"{progress.stage}/{name}", value, progress.step)
        then(progress)

    with writer:
        yield log
