"""Gathers the sections of a run or a sweep into one page."""

import re
import warnings
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from attrs import evolve
from markupsafe import Markup

from seqdis.cli.report.markup import as_html, templates, widget
from seqdis.cli.report.paths import paths
from seqdis.cli.report.recordings import subject_of
from seqdis.cli.report.source_clips import TITLE as SOURCE_CLIPS
from seqdis.cli.report.sweep import sweep_sections
from seqdis.cli.stored import findings_of, sweep_record
from seqdis.core import Findings, InputError, Run, load
from seqdis.core.config.resolve import IN_MEMORY
from seqdis.core.section import Section, Subject
from seqdis.core.storage.files import result_file
from seqdis.core.storage.folder import REPORT
from seqdis.core.sweep import Sweep

# Each takes seconds.
_MAX_RUN_PAGES = 24
_STYLES = ("page", "tables", "clips", "timeline")
# A script may use those before it.
_SCRIPTS = (
    *("unpacking", "files", "pens", "saving", "painters", "screens", "player"),
    *("dates", "study", "notes", "rows", "plot", "timeline", "cards", "changes"),
    *("navigation", "start"),
)


def write_report(result: object, path: Path) -> None:
    """The writer of `.html` files."""
    if not isinstance(result, Run | Sweep):
        raise InputError("only a run or a sweep has a report. Use another suffix.")
    page = run_page(result) if isinstance(result, Run) else sweep_page(result.path, path.parent)
    path.write_text(page, encoding="utf-8", errors="replace")


def save_page(page: str, path: Path) -> None:
    with result_file(path, keep_edited=path.name == REPORT) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def run_page(run: Run, videos: Path | None = None) -> str:
    return subject_page(_subject(run, videos))


def subject_page(subject: Subject) -> str:
    return _run_page(subject.run, _run_sections(subject)[0])


def renewed_page(run: Run) -> str:
    """Keep the source clips of the run's present page, which does not say where the videos are."""
    page = (run.path / REPORT).read_text("utf-8", "replace")
    clips = re.search(f"<h2>{SOURCE_CLIPS}</h2>(.*?)</section>", page, re.DOTALL)
    kept = {"source-clips": Section(title=SOURCE_CLIPS, parts=[Markup(clips[1])])} if clips else {}
    return _run_page(run, _run_sections(_subject(run, None), kept)[0])


def sweep_page(folder: Path, place: Path, videos: Path | None = None, device: str = "auto") -> str:
    """The sweep, followed by the sections of its chosen run. The page will lie in `place`.

    The runs that agree most get pages of their own, unless they have one.
    """
    record, chosen, failures = sweep_record(folder), list[Section](), list[str]()
    runs = [run for run in record["runs"] if not run["error"]]
    runs.sort(key=lambda run: (not run["chosen"], -(run["agreement"] or 0)))
    for each in runs[:_MAX_RUN_PAGES]:
        page = folder / each["name"] / REPORT
        if each["chosen"]:
            subject = _subject(load(page.parent, device=device), videos)
            chosen, failures = _run_sections(subject)
        if not page.exists():
            try:
                own = (
                    _run_page(subject.run, chosen)
                    if each["chosen"]
                    else run_page(load(page.parent, device=device))
                )
                save_page(own, page)
            except InputError as error:
                warnings.warn(f"{each['name']} gets no page of its own: {error}", stacklevel=2)
    sections = [_rendered(section) for section in sweep_sections(record, folder, place, failures)]
    sections += [
        evolve(each, title="The chosen run") if each.title == "Summary" else each for each in chosen
    ]
    return _page(folder.resolve().name, f"a sweep of {len(record['runs'])} runs", sections)


def _subject(run: Run, videos: Path | None) -> Subject:
    return subject_of(run, findings_of(run), videos)


def _run_page(run: Run, sections: list[Section]) -> str:
    source = run.config.data.source
    source = "data from Python" if source == IN_MEMORY else Path(source).name
    subtitle = f"{run.config.preset} on {source}, seed {run.config.train.seed}"
    return _page(run.path.resolve().name, subtitle, sections)


def _run_sections(
    subject: Subject, ready: Mapping[str, Section] | None = None
) -> tuple[list[Section], list[str]]:
    """Return the sections, and a warning for each that failed. That costs none of the others."""
    run, made, failures = subject.run, dict(ready or {}), list[str]()
    components = run.components("section")
    # The summary comes last, so that it can tell of the failures.
    for component in sorted(components, key=lambda each: each.name == "summary"):
        warned = subject.with_findings(subject.findings | Findings(warnings=tuple(failures)))
        try:
            make = component.load()
            with run.seeded():
                section = make(warned if component.name == "summary" else subject)
                made |= {component.name: _rendered(section)} if section else {}
        except InputError:
            raise
        except Exception as error:
            failures.append(subject.shared(paths).hidden(_warn_of_failure(component.name, error)))
            notice = widget("failure", text=failures[-1])
            made[component.name] = Section(title=component.name, parts=[notice])
    return [made[each.name] for each in components if each.name in made], failures


def _warn_of_failure(section: str, error: Exception) -> str:
    message = f"The section '{section}' could not be made: {type(error).__name__}({error})"
    warnings.warn(message, stacklevel=2)
    return message


def _rendered(section: Section) -> Section:
    return evolve(section, parts=[as_html(part) for part in section.parts])


def _page(title: str, subtitle: str, sections: list[Section]) -> str:
    style, script = _joined("styles", _STYLES, "css"), _joined("scripts", _SCRIPTS, "js")
    template = templates().get_template("page.html")
    return template.render(
        title=title,
        subtitle=subtitle,
        sections=sections,
        style=style,
        script=script,
    )


def _joined(folder: str, names: tuple[str, ...], suffix: str) -> Markup:
    assets = files("seqdis.cli.report") / "assets" / folder
    return Markup("\n".join((assets / f"{name}.{suffix}").read_text("utf-8") for name in names))
