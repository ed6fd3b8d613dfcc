"""The recordings whose policies the report shows, segmented and counted once for its sections."""

import math
import warnings
from pathlib import Path

from attrs import evolve, frozen

from seqdis.cli.stored import findings_of, source_files
from seqdis.core import Evaluation, Findings, InputError, Run, SegmentsPolicies, Sequences
from seqdis.core.config.resolve import resolve_data
from seqdis.core.data.part import Part
from seqdis.core.evaluation import described
from seqdis.core.inference.segments import Segments
from seqdis.core.reading.training_data import prepare
from seqdis.core.section import Subject
from seqdis.core.storage.digests import source_stamp
from seqdis.core.storage.folder import RunFolder
from seqdis.seqvae.metrics.label_table import LabelTable
from seqdis.seqvae.metrics.shares import Usage

ALL_THE_DATA = "all the data"

_MAX_HELD_OUT = {"video": (1536, 2**24), "series": (2**16, 2**24)}
# Steps, and values. A million steps of 64 probabilities each must fit in memory too.
_MAX_OF_ALL = {"video": (2**13, 2**29), "series": (2**20, 2**26)}
_MAX_VALUES_READ = {"video": 2**33, "series": 2**28}
_SAMPLED = "These sequences are a sample."


@frozen(kw_only=True, eq=False)
class Recordings:
    """The model's steps, with the policy of each.

    Attributes:
        name: Which they are, in words.
        whole: Whether they come from the training part too.
    """

    sequences: Sequences
    segments: Segments
    name: str
    whole: bool


def recordings(subject: Evaluation) -> Recordings | None:
    """Return all the data if its files are still at hand, or else the held-out data."""
    run = subject.run
    if not run.offers(SegmentsPolicies):
        return None
    sequences, name = subject.sequences, scored_name(run.path)
    if (whole := _source(subject)) is not None:
        apart = RunFolder(run.path).read_config().get("data.test_data", "none") != "none"
        sequences = _sample(whole, *_MAX_OF_ALL[whole.kind], pieces=64)
        name = "all the training data" if apart else ALL_THE_DATA
    segments = run.segment(evolve(sequences, covers=None))
    if not segments.in_bout.any():
        return None
    return Recordings(
        sequences=run.description.mask_outliers(sequences),
        segments=segments,
        name=name_of(sequences, name),
        whole=whole is not None,
    )


def nothing_held_out(run: Path) -> bool:
    """A benchmark of disentanglement is scored on all of its sequences."""
    manifest = RunFolder(run).read_manifest()
    return not manifest.stretches and set(manifest.split["test"]) <= set(manifest.split["train"])


def scored_name(run: Path) -> str:
    """Say which data a run keeps, and is scored on."""
    return "the training data" if nothing_held_out(run) else "the held-out data"


def name_of(sequences: Sequences, origin: str) -> str:
    return f"a sample of {origin}" if _SAMPLED in sequences.notices else origin


def bounded(sequences: Sequences) -> Sequences:
    """Keep a sample that a model gets through in seconds. Only long sequences are cut."""
    return _sample(sequences, *_MAX_HELD_OUT[sequences.kind], pieces=4)


def _sample(sequences: Sequences, most_steps: int, most_values: int, pieces: int) -> Sequences:
    steps = min(most_steps, max(64, most_values // sequences.values[0].size))
    if len(sequences.values) <= steps:
        return sequences
    longest = max(steps // pieces, min(steps // 4, 256))
    return Part.of(sequences).random_pieces(longest, steps).copy().noting(_SAMPLED)


def _source(subject: Evaluation) -> Sequences | None:
    run = subject.run
    source, trained = source_files(run), run.description
    if (
        source is None
        or trained.steps * math.prod(trained.shape) > _MAX_VALUES_READ[trained.kind]
        or subject.shared(source_warnings)
    ):
        return None
    try:
        return run.read(source)
    except (InputError, OSError):
        return None


def source_warnings(subject: Evaluation) -> tuple[str, ...]:
    """Warn if the training files have changed. They are read only if they were touched."""
    run = subject.run
    source, folder = source_files(run), RunFolder(run.path)
    if source is None:
        return ()
    manifest = folder.read_manifest()
    if manifest.source_stamp and manifest.source_stamp == source_stamp(source):
        return ()
    try:
        digest = prepare(resolve_data(folder.read_config(), run.registry), run.registry).digest
    except InputError:
        digest = None
    if digest == manifest.data_digest:
        return ()
    warning = (
        f"{source} has changed since training, or is now read differently. "
        "Only the held-out data that the run kept is looked at."
    )
    warnings.warn(warning, stacklevel=2)
    return (warning,)


def subject_of(run: Run, findings: Findings, videos: Path | None = None) -> Subject:
    """Return what the report is about, with shares and labels counted over all the data.

    The held-out part alone can lack a common policy.
    """
    held_out = run.description.mask_outliers(bounded(run.read()))
    subject = Subject(run=run, sequences=held_out, findings=findings, videos=videos)
    found = subject.shared(recordings)
    if found is None or (not found.whole and Usage.stored(findings)):
        return subject
    usage = Usage.counted(subject, found.segments, found.name)
    taught = run.taught_steps(found.sequences)
    table = LabelTable.counted(found.sequences, found.segments, found.name, taught)
    return subject.with_findings(_with_counts(run, findings, usage, table))


def over_all_the_data(run: Run, findings: Findings | None = None) -> Findings:
    """Do the same to findings, by default the stored ones. What training counted is reused."""
    stored = findings_of(run, findings)
    findings = findings or stored
    if not run.offers(SegmentsPolicies):
        return findings
    if (usage := Usage.stored(stored)) and usage.of.endswith(ALL_THE_DATA):
        return _with_counts(run, findings, usage, LabelTable.stored(stored))
    return subject_of(run, findings).findings


def _with_counts(run: Run, findings: Findings, usage: Usage, table: LabelTable | None) -> Findings:
    """Replace the counts of the held-out data. The metrics stay as they are."""
    details = usage.details() | (table.details() if table else {}) | {"counts_of_all_data": True}
    return described(findings | Findings(details=details), run)
