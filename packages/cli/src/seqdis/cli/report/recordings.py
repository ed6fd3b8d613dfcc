"""The recordings whose policies the report shows, segmented once for all its sections."""

from pathlib import Path

import numpy as np
from attrs import evolve, frozen

from seqdis.cli.report.source import source_warnings
from seqdis.core import Evaluation, InputError, SegmentsPolicies, Sequences
from seqdis.core.data.part import Part
from seqdis.core.inference.segments import Segments

_MOST_STEPS = {"video": 1536, "series": 2**16}
_MOST_VALUES = 2**24
_FEWEST_PIECES = 4
_MOST_SOURCE_BYTES = 2**26
# The ends of a few long recordings say little, but many held-out sequences speak for the rest.
_ENOUGH_SEQUENCES = 24
_SAMPLED = "These sequences are a sample of the held-out ones."


@frozen(kw_only=True, eq=False)
class Recordings:
    """`name` says in words which they are."""

    sequences: Sequences
    segments: Segments
    name: str
    sampled: bool


def recordings(subject: Evaluation) -> Recordings | None:
    """Return the whole of a small study that is still at hand, or else the held-out data."""
    run = subject.run
    if not isinstance(run.model, SegmentsPolicies):
        return None
    whole = _whole_study(subject)
    sequences = evolve(subject.sequences if whole is None else whole, covers=None)
    name = "the held-out data" if whole is None else "all the data, held out or not"
    sampled = _SAMPLED in sequences.notices
    name = f"a sample of {name}" if sampled else name
    segments = run.segment(sequences)
    if not segments.in_bout.any():
        return None
    sequences = run.description.tamed(sequences)
    return Recordings(sequences=sequences, segments=segments, name=name, sampled=sampled)


def bounded(sequences: Sequences) -> Sequences:
    """Keep a sample that a model gets through in seconds. Only long sequences are cut."""
    steps = min(_MOST_STEPS[sequences.kind], max(64, _MOST_VALUES // sequences.values[0].size))
    if len(sequences.values) <= steps:
        return sequences
    pieces = Part.of(sequences).chopped(steps // _FEWEST_PIECES)
    # A stride could fall in step with the order of the labels.
    order = np.random.default_rng(0).permutation(len(pieces))
    kept = np.sort(order[pieces.lengths[order].cumsum() <= steps])
    return pieces.only(kept).copy().noting(_SAMPLED)


def _whole_study(subject: Evaluation) -> Sequences | None:
    run = subject.run
    source, trained = run.config.data.source, run.description
    if (
        trained.kind == "video"
        or len(subject.sequences) >= _ENOUGH_SEQUENCES
        or trained.steps > _MOST_STEPS["series"]
        or run.registry.find("dataset", source)
        or not Path(source).exists()
        or subject.shared(source_warnings)
    ):
        return None
    try:
        files = [Path(source), *Path(source).glob("**/*.csv")]
        if sum(file.stat().st_size for file in files) > _MOST_SOURCE_BYTES:
            return None
        whole = run.read(source)
    except (InputError, OSError):
        return None
    return whole if bounded(whole) is whole else None
