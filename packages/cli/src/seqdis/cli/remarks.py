"""What a command says about the data that it applied a run to."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seqdis.core import Run, Sequences


def remarks(run: "Run", sequences: "Sequences") -> dict[str, Any]:
    """Show the warnings, and return them and the notices as keys of `--json`."""
    from seqdis.core.data.screening import warn_if_foreign

    warnings = warn_if_foreign(sequences, run.description.ranges)
    return {"notices": sequences.notices, "warnings": warnings, "taught": run.taught}
