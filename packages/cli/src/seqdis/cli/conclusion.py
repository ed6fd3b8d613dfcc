"""What follows every training: the evaluation, and the files to look at."""

from collections.abc import Callable
from pathlib import Path

from seqdis.cli.census import subject_of
from seqdis.cli.output import console
from seqdis.cli.preview import preview_sheet
from seqdis.cli.report.page import renewed_page, save_page, subject_page, sweep_page
from seqdis.core import Findings, Run, TrainingError, write
from seqdis.core.shell import quoted
from seqdis.core.storage.folder import PREVIEW, REPORT, RunFolder


def conclude(run: Run) -> tuple[Findings, list[Path]]:
    """Evaluate a run and store the result in its folder. Return it, and the files to look at."""
    subject = subject_of(run, run.evaluate())
    try:
        RunFolder(run.path).write_evaluation(subject.findings)
    except OSError as error:
        raise TrainingError(
            f"The model is saved, but its evaluation could not be written: {error}. "
            "Make room, then finish with --resume."
        ) from error
    files = []
    if sheet := preview_sheet(run, subject.findings):
        files.append(run.path / PREVIEW)
        write(sheet, files[-1], registry=run.registry)
    return subject.findings, files + _report(run.path, lambda: subject_page(subject))


def conclude_sweep(folder: Path) -> list[Path]:
    """Write the report of a sweep, and return the files to look at."""
    with console(stderr=True).status("Drawing the reports"):
        return _report(folder, lambda: sweep_page(folder, folder))


def renew_report(run: Run) -> list[Path]:
    """Write the run's report again with its present names, if it has one."""
    if not RunFolder(run.path).has(REPORT):
        return []
    with console(stderr=True).status("Drawing the report"):
        return _report(run.path, lambda: renewed_page(run), "The naming")


def _report(folder: Path, page: Callable[[], str], work: str = "Training") -> list[Path]:
    """The work has succeeded by now, so no fault of the report may turn it into a failure."""
    try:
        save_page(page(), folder / REPORT)
    except Exception as error:
        console(stderr=True).print(
            f"{work} is saved, but its report is not: {error} "
            f"Try again with: seqdis report {quoted(folder)}",
            soft_wrap=True,
        )
        return []
    return [folder / REPORT]
