"""The recordings whose policies the report shows, segmented once for all its sections."""

from pathlib import Path

from attrs import evolve, frozen

from seqdis.core import Evaluation, InputError, Sequences
from seqdis.core.part import Part
from seqdis.core.policies import SegmentsPolicies
from seqdis.core.segments import Segments

_MOST_STEPS = 2**16
_MOST_VALUES = 2**22
_MOST_SOURCE_BYTES = 2**26
# The ends of a few long recordings say little, but many held-out sequences speak for the rest.
_ENOUGH_SEQUENCES = 24
_SAMPLED = "These sequences are an even sample of the held-out ones."


@frozen(kw_only=True, eq=False)
class Recordings:
    """`name` says in words which they are."""

    sequences: Sequences
    segments: Segments
    name: str


def recordings(subject: Evaluation) -> Recordings | None:
    """Return the whole of a small study that is still at hand, or else the held-out data."""
    run = subject.run
    if not isinstance(run.model, SegmentsPolicies):
        return None
    whole = _whole_study(subject)
    sequences = evolve(subject.sequences if whole is None else whole, covers=None)
    name = "the held-out data" if whole is None else "all the data, held out or not"
    name = f"a sample of {name}" if _SAMPLED in sequences.notices else name
    return Recordings(sequences=sequences, segments=run.segment(sequences), name=name)


def bounded(sequences: Sequences) -> Sequences:
    """Keep an even sample that a model gets through in seconds."""
    steps = min(_MOST_STEPS, max(64, _MOST_VALUES // sequences.values[0].size))
    if len(sequences.values) <= steps:
        return sequences
    return Part.of(sequences).sampled(steps * sequences.values[:1].nbytes).copy().noting(_SAMPLED)


def _whole_study(subject: Evaluation) -> Sequences | None:
    run = subject.run
    source, trained = run.config.data.source, run.description
    if (
        trained.kind == "video"
        or len(subject.sequences) >= _ENOUGH_SEQUENCES
        or trained.steps > _MOST_STEPS
        or run.registry.find("dataset", source)
        or not Path(source).exists()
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
