"""What follows every training: the evaluation, and the files to look at."""

from collections.abc import Callable
from pathlib import Path

from seqdis.cli.output import console
from seqdis.cli.preview import preview_sheet
from seqdis.cli.report.page import run_page, save_page, sweep_page
from seqdis.core import Findings, Run, TrainingError, write
from seqdis.core.shell import quoted
from seqdis.core.storage.folder import PREVIEW, REPORT, RunFolder


def conclude(run: Run) -> tuple[Findings, list[Path]]:
    """Evaluate a run and store the result in its folder. Return it, and the files to look at."""
    findings = run.evaluate()
    try:
        RunFolder(run.path).write_evaluation(findings)
    except OSError as error:
        raise TrainingError(
            f"The model is saved, but its evaluation could not be written: {error}. "
            "Make room, then finish with --resume."
        ) from error
    files = []
    if sheet := preview_sheet(run, findings.details.get("label_of_policy", {})):
        files.append(run.path / PREVIEW)
        write(sheet, files[-1], registry=run.registry)
    return findings, files + _report(run.path, lambda: run_page(run))


def conclude_sweep(folder: Path) -> list[Path]:
    """Write the report of a sweep, and return the files to look at."""
    return _report(folder, lambda: sweep_page(folder))


def _report(folder: Path, page: Callable[[], str]) -> list[Path]:
    """Training has succeeded by now, so no fault of the report may turn it into a failure."""
    try:
        save_page(page(), folder / REPORT)
    except Exception as error:
        console(stderr=True).print(
            f"Training is saved, but its report is not: {error} "
            f"Try again with: seqdis report {quoted(folder)}",
            soft_wrap=True,
        )
        return []
    return [folder / REPORT]
