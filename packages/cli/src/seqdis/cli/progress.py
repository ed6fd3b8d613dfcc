"""Progress bars: for each stage of training, and for long passes over the data."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars

from seqdis.cli.output import console, tell
from seqdis.core.pass_progress import watched_by

if TYPE_CHECKING:
    from seqdis.core import Progress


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
