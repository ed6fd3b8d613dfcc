"""What a section of the report is given, and what it returns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from attrs import evolve, frozen

from seqdis.core.evaluation import Evaluation
from seqdis.core.findings import Findings


@frozen(kw_only=True, eq=False)
class Subject(Evaluation):
    """What a section is given: a run, a bounded sample of its held-out data, and its findings.

    Attributes:
        videos: The folder of the videos that the poses were tracked in, if the user named one.
    """

    findings: Findings
    videos: Path | None = None

    def with_findings(self, findings: Findings) -> Self:
        """Return the same subject with other findings. What was shared stays so."""
        other = evolve(self, findings=findings)
        other._shared.update(self._shared)
        return other


@frozen(kw_only=True, eq=False)
class Section:
    """What a component of the kind `section` returns, if it applies to the run.

    Attributes:
        title: Its heading. Parts without one stand at the top of the page.
        parts: In order: paragraphs as `str`, matplotlib figures, tables as a list of dicts, and
            objects with an `__html__` method. Only the last are not escaped.
    """

    title: str
    parts: Sequence[Any]
