"""Findings with their shares and labels counted again, in more data than was scored."""

import re

from attrs import evolve

from seqdis.core import Findings
from seqdis.seqvae.metrics import label_table, shares
from seqdis.seqvae.metrics.label_table import LabelTable
from seqdis.seqvae.metrics.shares import Usage

_SCORED = "The metrics are of the held-out data alone."
_UNSCORED = "Never scored, for the held-out data lacks them"
# Evaluations that earlier releases stored go on to name the policies by a one-to-one match.
_MATCHED_NAMES = re.compile(r"^(They match the labels[^:]*): .*", re.DOTALL)


def restated(findings: Findings, usage: Usage, table: LabelTable | None) -> Findings:
    """Replace what held-out findings say of shares and labels. The metrics stay as they are."""
    found = _replacing(findings, shares.OPENINGS, usage.findings())
    if table is not None:
        lacking = unscored(findings, table)
        note = Findings(summary=(f"{_UNSCORED}: {', '.join(lacking)}.",) if lacking else ())
        found = evolve(found, summary=tuple(_MATCHED_NAMES.sub(r"\1.", s) for s in found.summary))
        found = _replacing(found, (label_table.OPENING, _UNSCORED), table.findings() | note)
    return _replacing(found, (_SCORED,), Findings(summary=(_SCORED,)))


def unscored(findings: Findings, table: LabelTable) -> list[str]:
    """Return the labels that took no part in `policy_accuracy`."""
    return [label for label in table.labels if label not in findings.details.get("labels", ())]


def _replacing(old: Findings, openings: tuple[str, ...], new: Findings) -> Findings:
    """Put the new sentences where those with these openings stood, or else last."""

    def spliced(sentences: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
        stale = [sentence.startswith(openings) for sentence in sentences]
        place = stale.index(True) if any(stale) else len(stale)
        kept = [sentence for sentence in sentences if not sentence.startswith(openings)]
        return (*kept[:place], *others, *kept[place:])

    return evolve(
        old | new,
        summary=spliced(old.summary, new.summary),
        warnings=spliced(old.warnings, new.warnings),
    )
