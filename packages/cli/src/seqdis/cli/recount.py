"""Shares and labels over all of a run's data. The held-out part alone can lack a common policy."""

from pathlib import Path

from seqdis.cli.report.recordings import ALL_THE_DATA, bounded, recordings
from seqdis.cli.stored import findings_of
from seqdis.core import Findings, Run, SegmentsPolicies
from seqdis.core.evaluation import described
from seqdis.core.section import Subject
from seqdis.seqvae.metrics.label_table import LabelTable
from seqdis.seqvae.metrics.shares import Usage


def subject_of(run: Run, findings: Findings, videos: Path | None = None) -> Subject:
    """Return what the report is about, with shares and labels counted over all the data."""
    held_out = run.description.mask_outliers(bounded(run.read()))
    subject = Subject(run=run, sequences=held_out, findings=findings, videos=videos)
    found = subject.shared(recordings)
    if found is None or (not found.whole and Usage.stored(findings)):
        return subject
    usage = Usage.counted(subject, found.segments, found.name)
    taught = run.taught_steps(found.sequences)
    table = LabelTable.counted(found.sequences, found.segments, found.name, taught)
    return subject.with_findings(_recounted(run, findings, usage, table))


def over_all_the_data(run: Run, findings: Findings | None = None) -> Findings:
    """Do the same to findings, by default the stored ones. What training counted is reused."""
    stored = findings_of(run, findings)
    findings = findings or stored
    if not run.offers(SegmentsPolicies):
        return findings
    if (usage := Usage.stored(stored)) and usage.of.endswith(ALL_THE_DATA):
        return _recounted(run, findings, usage, LabelTable.stored(stored))
    return subject_of(run, findings).findings


def _recounted(run: Run, findings: Findings, usage: Usage, table: LabelTable | None) -> Findings:
    """Replace the counts of the held-out data. The metrics stay as they are."""
    details = usage.details() | (table.details() if table else {}) | {"recounted": True}
    return described(findings | Findings(details=details), run)
