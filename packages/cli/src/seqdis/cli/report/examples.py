"""The stretches of real data that are most typical of each policy."""

import warnings

import numpy as np
from attrs import evolve, frozen

from seqdis.cli.report.recordings import recordings
from seqdis.core import Evaluation, Sequences
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, count_within
from seqdis.core.inference.segments import Segments

MOST_POLICIES = 24
_EXAMPLES = 3
_MOST_STEPS = {"video": 20, "series": 64}
_FEWEST_SHOWN = 24
_MOST_CANDIDATES = 100
_SIDE = 16


@frozen(kw_only=True, eq=False)
class Examples:
    """M clips, each within one bout.

    Attributes:
        clips: With the user's times, or else the steps' numbers.
        policy: (M,) the policy of each. Those of one policy stand together, most typical first.
        starts: (M,) the row of the recordings at which each begins.
    """

    clips: Sequences
    policy: Array
    starts: Array


def examples(subject: Evaluation) -> Examples:
    found = subject.shared(recordings)
    assert found is not None
    return typical_examples(found.sequences, found.segments)


def commonest(segments: Segments, most: int) -> list[int]:
    """Return, in the order of their numbers, the policies that most steps have."""
    steps = np.bincount(segments.policy[segments.in_bout], minlength=segments.probability.shape[1])
    return sorted(np.argsort(-steps, kind="stable")[:most].tolist())


def typical_examples(sequences: Sequences, segments: Segments) -> Examples:
    """Of a policy's longer, surer and more complete stretches, take those nearest their median."""
    bouts, most = segments.bouts(), _MOST_STEPS[sequences.kind]
    counts = np.maximum(bouts.duration // most, 1)
    bout = np.arange(len(bouts)).repeat(counts)
    lengths = np.minimum(bouts.duration, most)[bout]
    slack = bouts.duration[bout] - counts[bout] * lengths
    starts = bouts.first[bout] + slack // 2
    starts += count_within(counts) * lengths
    sure = segments.probability[np.arange(len(segments.policy)), segments.policy]
    chosen = []
    for policy in commonest(segments, MOST_POLICIES):
        own = np.flatnonzero(bouts.policy[bout] == policy)
        if not len(own):
            continue
        own = own[:: -(-len(own) // _MOST_CANDIDATES)]
        rows = [slice(starts[each], starts[each] + lengths[each]) for each in own]
        flaws = _oddness([sequences.values[each] for each in rows]).argsort().argsort() / len(own)
        flaws += lengths[own] < np.quantile(lengths[own], 0.75)
        flaws += [2 * (1 - sure[each].mean()) + segments.filled[each].mean() for each in rows]
        for _ in own[:_EXAMPLES]:
            chosen.append(best := own[flaws.argmin()])
            # Another bout shows more than the next stretch of the same one.
            flaws[bout[own] == bout[best]] += 1
            flaws[own == best] = np.inf
    firsts, sizes = starts[chosen], lengths[chosen]
    clips = stretches(evolve(sequences, times=segments.times), firsts, sizes)
    return Examples(clips=clips, policy=bouts.policy[bout[chosen]], starts=firsts)


def in_surroundings(typical: Examples, sequences: Sequences) -> tuple[Sequences, Array]:
    """Widen the clips to one length, short of any gap. Return them, and each example's steps."""
    whole, lengths = Part.of(sequences), typical.clips.lengths
    within = np.searchsorted(whole.starts, typical.starts, side="right") - 1
    sizes = np.minimum(max(lengths.max(), _FEWEST_SHOWN), whole.lengths[within])
    latest = whole.starts[within] + whole.lengths[within] - sizes
    firsts = (typical.starts - (sizes - lengths) // 2).clip(whole.starts[within], latest)
    offsets = typical.starts - firsts
    return stretches(sequences, firsts, sizes), np.c_[offsets, offsets + lengths]


def stretches(sequences: Sequences, firsts: Array, sizes: Array) -> Sequences:
    """Copy as many steps as `sizes` from each of the rows `firsts`."""
    rows = firsts.repeat(sizes) + count_within(sizes)
    return sequences.take(rows, sizes, sequences.owners(firsts))


def _oddness(clips: list[Array]) -> Array:
    """Return how far each clip lies from the median one, in level, spread and change."""
    if clips[0].ndim > 2:
        every = -(-max(clips[0].shape[1:3]) // _SIDE)
        clips = [clip[:, ::every, ::every] for clip in clips]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        features = np.array([_features(clip.astype(float)) for clip in clips])
        apart = np.abs(features - np.nanmedian(features, 0)) / np.nanstd(features, 0)
    return np.nan_to_num(apart, posinf=0).sum(1)


def _features(clip: Array) -> Array:
    """Of a series they are kept by channel. Where in the frame a thing happens does not matter."""
    parts = np.array(
        [np.nanmean(clip, 0), np.nanstd(clip, 0), np.nanmean(abs(np.diff(clip, axis=0)), 0)]
    )
    return parts.ravel() if clip.ndim == 2 else parts.reshape(3, -1).mean(1)
