"""Progress bars for training and for long passes over the data, and logging to TensorBoard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import progress as bars

from seqdis.cli.output import console, tell
from seqdis.core import InputError
from seqdis.core.pass_progress import watched_by

if TYPE_CHECKING:
    from seqdis.core import Progress

_FLUSH_SECONDS = 5


@contextmanager
def training_bars() -> Iterator[Callable[["Progress"], None]]:
    """Yield the `progress` callback of `train`. Nothing is drawn before the first step."""
    display = bars.Progress(
        bars.TextColumn("{task.description:>10}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        bars.TextColumn("{task.fields[loss]}"),
        console=console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
    )
    tasks: dict[str, bars.TaskID] = {}

    def update(progress: "Progress") -> None:
        if progress.stage not in tasks:
            display.start()
            tasks[progress.stage] = display.add_task(
                progress.stage, total=progress.steps, completed=progress.step - 1, loss=""
            )
        loss = "" if progress.loss is None else f"loss {progress.loss:.4g}"
        display.update(tasks[progress.stage], completed=progress.step, loss=loss)

    try:
        yield update
    finally:
        if tasks:
            display.stop()


@contextmanager
def working(work: str) -> Iterator[bars.Progress]:
    """Spin under this name, with a bar whenever a pass over the data tells how far it is."""
    display = bars.Progress(
        bars.SpinnerColumn(),
        *bars.Progress.get_default_columns(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not console(stderr=True).is_terminal,
    )
    idle, busy = display.add_task(work, total=None), {}

    def show(name: str, share: float) -> None:
        if name not in busy:
            busy[name] = display.add_task(name, total=1)
        display.update(busy[name], completed=share)
        if share >= 1:
            display.remove_task(busy.pop(name))
        display.update(idle, visible=not busy)

    with display, watched_by(show):
        yield display


@contextmanager
def waiting(
    progress: Callable[["Progress"], None],
) -> Iterator[tuple[Callable[["Progress"], None], Callable[[str], None]]]:
    """Spin until the first step, for decoding video can take minutes. Yield both callbacks."""
    with working("Reading and studying the data") as spinner:

        def stepped(state: "Progress") -> None:
            spinner.live.stop()
            progress(state)

        def notify(notice: str) -> None:
            spinner.live.stop()
            tell(notice)
            spinner.start()

        yield stepped, notify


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
