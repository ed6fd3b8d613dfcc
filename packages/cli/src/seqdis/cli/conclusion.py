"""What follows every training: the evaluation, and the files to look at."""

from pathlib import Path

import attrs

from seqdis.cli.preview import preview_sheet
from seqdis.core import Findings, Run, TrainingError, write
from seqdis.core.folder import PREVIEW, RunFolder


def conclude(run: Run) -> tuple[Findings, list[Path]]:
    """Evaluate a run and store the result in its folder. Return it, and the files to look at."""
    findings = run.evaluate()
    try:
        RunFolder(run.path).write_evaluation(attrs.asdict(findings))
    except OSError as error:
        raise TrainingError(
            f"The model is saved, but its evaluation could not be written: {error}. "
            "Make room, then finish with --resume."
        ) from error
    files = []
    if sheet := preview_sheet(run, findings.details.get("label_of_policy", {})):
        files.append(run.path / PREVIEW)
        write(sheet, files[-1], registry=run.registry)
    return findings, files
