"""The recordings whose policies the report shows, segmented once for all its sections."""

import math
import warnings
from pathlib import Path

import numpy as np
from attrs import evolve, frozen

from seqdis.cli.stored import source_files
from seqdis.core import Evaluation, InputError, SegmentsPolicies, Sequences
from seqdis.core.config.resolve import resolve_data
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Segments
from seqdis.core.reading.training_data import prepare
from seqdis.core.storage.digests import source_stamp
from seqdis.core.storage.folder import RunFolder

ALL_THE_DATA = "all the data"

_MOST_HELD_OUT = {"video": (1536, 2**24), "series": (2**16, 2**24)}
# Steps, and values. A million steps of 64 probabilities each must fit in memory too.
_MOST_OF_ALL = {"video": (2**13, 2**29), "series": (2**20, 2**26)}
_MOST_VALUES_READ = {"video": 2**33, "series": 2**28}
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

    @property
    def steps(self) -> Array:
        """(K,) how many steps each policy has."""
        policy, policies = self.segments.policy, self.segments.probability.shape[1]
        return np.bincount(policy[self.segments.in_bout], minlength=policies)


def recordings(subject: Evaluation) -> Recordings | None:
    """Return all the data if its files are still at hand, or else the held-out data."""
    run = subject.run
    if not run.offers(SegmentsPolicies):
        return None
    sequences, name = subject.sequences, scored_name(run.path)
    if (whole := _source(subject)) is not None:
        apart = RunFolder(run.path).read_config().get("data.test_data", "none") != "none"
        sequences = _sample(whole, *_MOST_OF_ALL[whole.kind], pieces=64)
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
    return _sample(sequences, *_MOST_HELD_OUT[sequences.kind], pieces=4)


def _sample(sequences: Sequences, most_steps: int, most_values: int, pieces: int) -> Sequences:
    steps = min(most_steps, max(64, most_values // sequences.values[0].size))
    if len(sequences.values) <= steps:
        return sequences
    parts = Part.of(sequences).chopped(max(steps // pieces, min(steps // 4, 256)))
    # A stride could fall in step with the order of the labels.
    order = np.random.default_rng(0).permutation(len(parts))
    kept = np.sort(order[parts.lengths[order].cumsum() <= steps])
    return parts.only(kept).copy().noting(_SAMPLED)


def _source(subject: Evaluation) -> Sequences | None:
    run = subject.run
    source, trained = source_files(run), run.description
    if (
        source is None
        or trained.steps * math.prod(trained.shape) > _MOST_VALUES_READ[trained.kind]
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
