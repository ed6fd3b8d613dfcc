"""Gathers the sections of a run or a sweep into one page."""

import html
import os
import re
import warnings
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from attrs import evolve
from markupsafe import Markup

from seqdis.cli.census import subject_of
from seqdis.cli.report.markup import as_html, templates, widget
from seqdis.cli.report.sweep import sweep_sections
from seqdis.cli.stored import findings_of, sweep_record
from seqdis.core import InputError, Run, load
from seqdis.core.compute.devices import seeded
from seqdis.core.config.resolve import IN_MEMORY
from seqdis.core.section import Section, Subject
from seqdis.core.storage.files import result_file
from seqdis.core.storage.folder import REPORT
from seqdis.core.sweep import Sweep

# Each takes seconds.
_MOST_RUN_PAGES = 24
_STYLES = ("page", "tables", "clips", "timeline")
# A script may use those before it.
_SCRIPTS = (
    *("unpacking", "files", "pens", "saving", "painters", "screens", "player"),
    *("dates", "study", "notes", "rows", "plot", "timeline", "cards", "changes", "start"),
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
    return _run_page(subject, _run_sections(subject))


def renewed_page(run: Run) -> str:
    return run_page(run, videos_of(run.path / REPORT))


def videos_of(page: Path) -> Path | None:
    """Return the folder that a page took its source clips from, if it is still there."""
    named = re.search('<meta name="videos" content="(.*?)">', page.read_text("utf-8", "replace"))
    return folder if named and (folder := Path(html.unescape(named[1]))).is_dir() else None


def sweep_page(folder: Path, place: Path, videos: Path | None = None, device: str = "auto") -> str:
    """The sweep, followed by the sections of its chosen run. The page will lie in `place`.

    The runs that agree most get pages of their own, unless they have one.
    """
    record, chosen = sweep_record(folder), []
    runs = [run for run in record["runs"] if not run["error"]]
    runs.sort(key=lambda run: (not run["chosen"], -(run["agreement"] or 0)))
    for each in runs[:_MOST_RUN_PAGES]:
        page = folder / each["name"] / REPORT
        if each["chosen"]:
            subject = _subject(load(page.parent, device=device), videos)
            chosen = _run_sections(subject)
        if not page.exists():
            try:
                own = (
                    _run_page(subject, chosen)
                    if each["chosen"]
                    else run_page(load(page.parent, device=device))
                )
                save_page(own, page)
            except InputError as error:
                warnings.warn(f"{each['name']} gets no page of its own: {error}", stacklevel=2)
    pages = {run["name"]: folder / run["name"] / REPORT for run in runs}
    links = {name: _address(page, place) for name, page in pages.items() if page.is_file()}
    sections = [_rendered(section) for section in sweep_sections(record, links)]
    sections += [evolve(first, title="The chosen run") for first in chosen[:1]] + chosen[1:]
    return _page(folder.resolve().name, f"a sweep of {len(record['runs'])} runs", sections)


def _address(page: Path, place: Path) -> str:
    try:
        return quote(os.fsencode(Path(os.path.relpath(page.resolve(), place.resolve())).as_posix()))
    except ValueError:
        # Windows has no relative path from one drive to another.
        return page.resolve().as_uri()


def _subject(run: Run, videos: Path | None) -> Subject:
    return subject_of(run, findings_of(run), videos)


def _run_page(subject: Subject, sections: list[Section]) -> str:
    run = subject.run
    source = run.config.data.source
    source = "data from Python" if source == IN_MEMORY else Path(source).name
    subtitle = f"{run.config.preset} on {source}, seed {run.config.train.seed}"
    return _page(run.path.resolve().name, subtitle, sections, subject.videos)


def _run_sections(subject: Subject) -> list[Section]:
    """A section that fails says so, and costs the reader none of the others."""
    run, sections = subject.run, []
    for component in run.registry.of_kind("section"):
        try:
            with seeded(0, run.device):
                if section := component.load()(subject):
                    sections.append(_rendered(section))
        except InputError:
            raise
        except Exception as error:
            message = f"The section '{component.name}' could not be made: {error!r}"
            warnings.warn(message, stacklevel=2)
            sections.append(Section(title=component.name, parts=[widget("failure", text=message)]))
    return sections


def _rendered(section: Section) -> Section:
    return evolve(section, parts=[as_html(part) for part in section.parts])


def _page(title: str, subtitle: str, sections: list[Section], videos: Path | None = None) -> str:
    style, script = _joined("styles", _STYLES, "css"), _joined("scripts", _SCRIPTS, "js")
    template = templates().get_template("page.html")
    return template.render(
        title=title,
        subtitle=subtitle,
        sections=sections,
        style=style,
        script=script,
        videos=videos and videos.absolute(),
    )


def _joined(folder: str, names: tuple[str, ...], suffix: str) -> Markup:
    assets = files("seqdis.cli.report") / "assets" / folder
    return Markup("\n".join((assets / f"{name}.{suffix}").read_text("utf-8") for name in names))
