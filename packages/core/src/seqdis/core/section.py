"""A part of the report, and the report as a notebook shows it."""

import html
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from attrs import frozen

from seqdis.core.evaluation import Evaluation, Findings

if TYPE_CHECKING:
    from seqdis.core.run import Run


@frozen(kw_only=True, eq=False)
class Subject(Evaluation):
    """What a section is given: a run, a bounded sample of its held-out data, and its findings.

    Attributes:
        videos: The folder of the videos that the poses were tracked in, if the user named one.
    """

    findings: Findings
    videos: Path | None = None


@frozen(kw_only=True, eq=False)
class Section:
    """What a component of the kind `section` returns, if it applies to the run.

    Attributes:
        parts: In order: paragraphs as `str`, matplotlib figures, tables as a list of dicts, and
            objects with an `__html__` method. Only the last are not escaped.
    """

    title: str
    parts: Sequence[Any]


def notebook_view(run: "Run") -> str | None:
    """Return the report in a frame that keeps it from the notebook, or None if none can be made."""
    if (writer := run.registry.find("writer", "report")) is None:
        return None
    with TemporaryDirectory() as folder:
        writer.load()(run, path := Path(folder, "report.html"))
        page = html.escape(path.read_text(encoding="utf-8"))
    return (
        f'<iframe title="seqdis report" sandbox="allow-scripts" srcdoc="{page}" '
        'style="width:100%;height:720px;border:0"></iframe>'
    )
