"""What follows every training: the evaluation, and the files to look at."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from seqdis.cli.figures.style import numbered, policy_titles
from seqdis.cli.output import console
from seqdis.cli.report.page import renewed_page, save_page, subject_page, sweep_page
from seqdis.cli.report.recordings import subject_of
from seqdis.core import Findings, RollsOut, Run, Sequences, TrainingError, write
from seqdis.core.data.sheet import Sheet
from seqdis.core.shell import quoted
from seqdis.core.storage.folder import PREVIEW, REPORT, RunFolder
from seqdis.seqvae.metrics.shares import Usage

_ROWS = 4
_CONTEXT = 4
_LENGTH = 16
_MAX_POLICIES = 12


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


def preview_sheet(run: Run, findings: Findings) -> Sheet | None:
    """Lay out held-out clips by policy, and under a switch."""
    if run.description.kind != "video" or not run.offers(RollsOut):
        return None
    held_out = run.read()
    order = np.arange(len(held_out))
    if run.description.wraps:
        # What lies across an edge is hard to make out, so the emptiest edges come first.
        firsts = held_out.values[held_out.starts].astype(float)
        edges = np.concatenate([firsts[:, [0, -1]], firsts[:, :, [0, -1]].swapaxes(1, 2)], 2)
        order = edges.reshape(len(order), -1).sum(1).argsort(kind="stable")
    clips = held_out.select(order[:_ROWS])
    context = min(_CONTEXT, int(clips.lengths.min()))
    schedules: dict[str, str | None] = {"predicted": None}
    title = f"{context} real frames (orange), then {_LENGTH} generated"
    if run.policies:
        count, usage = run.policies, Usage.stored(findings)
        shown = sorted((usage.by_share if usage else range(count))[:_MAX_POLICIES])
        titles = numbered(policy_titles(run, count, findings))
        schedules = {"policy " * titles[k].isdecimal() + titles[k]: str(k) for k in shown}
        if len(shown) < count:
            title += f". Only {len(shown)} of {count} policies fit: see the report"
        if len(shown) > 1:
            schedules["0, then 1"] = f"0:{_LENGTH // 2},1:{_LENGTH // 2}"
    given = np.asarray(clips.select(range(len(clips)), slice(context)))
    columns = []
    for schedule in schedules.values():
        new = run.generate(clips, policy=schedule, length=_LENGTH, context=context, temperature=0)
        columns.append(np.concatenate([given, new], 1))
    return Sheet(
        cells=Sequences.from_array(np.stack(columns, 1).reshape(-1, *columns[0].shape[1:])),
        columns=len(columns),
        title=title,
        column_titles=tuple(schedules),
        given=context,
    )
