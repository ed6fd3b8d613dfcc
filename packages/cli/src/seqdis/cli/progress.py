"""A progress bar for each stage of training."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars

from seqdis.cli.options import tell
from seqdis.cli.output import console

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
def waiting(
    progress: Callable[["Progress"], None],
) -> Iterator[tuple[Callable[["Progress"], None], Callable[[str], None]]]:
    """Spin until the first step, for decoding video can take minutes. Yield both callbacks."""
    with console(stderr=True).status("Reading and studying the data") as spinner:

        def stepped(state: "Progress") -> None:
            spinner.stop()
            progress(state)

        def notify(notice: str) -> None:
            spinner.stop()
            tell(notice)
            spinner.start()

        yield stepped, notify
