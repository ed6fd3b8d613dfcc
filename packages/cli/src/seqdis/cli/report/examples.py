"""The stretches of real data that are most typical of each policy."""

import numpy as np
from attrs import frozen
from scipy.stats import rankdata

from seqdis.cli.figures.style import short
from seqdis.cli.report.contrasts import contrasts
from seqdis.cli.report.recordings import recordings
from seqdis.cli.times import time_text, unit_of
from seqdis.core import Evaluation, Sequences
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array

_EXAMPLES = 3
_MIN_SHOWN = 24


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
    """Of each policy's longer, surer and more complete stretches, take the most typical."""
    found, contrast = subject.shared(recordings), subject.shared(contrasts)
    assert found is not None
    segments, chosen = found.segments, []
    for policy, own in contrast.profiles.items():
        rival = contrast.nearest(policy)
        means = [own.mean, own.mean if rival is None else contrast.profiles[rival].mean]
        near, far = contrast.distances(own.values, np.array(means)).T
        # Typical of its policy, and not of the nearest one too.
        cost = (rankdata(near) + rankdata(near - far)) / (2 * len(near))
        cost += own.sizes < np.quantile(own.sizes, 0.75)
        for index, rows in enumerate(map(slice, own.firsts, own.firsts + own.sizes)):
            uncertainty = 1 - segments.probability[rows, policy].mean()
            cost[index] += 2 * uncertainty + segments.filled[rows].mean()
        recording = found.sequences.owners(own.firsts)
        for _ in cost[:_EXAMPLES]:
            best = cost.argmin()
            chosen.append((policy, own.firsts[best], own.sizes[best]))
            cost += 1.2 * (recording == recording[best]) + (own.bout == own.bout[best])
            cost[best] = np.inf
    policies, firsts, sizes = np.array(chosen).T
    clips = found.sequences.timed().clips(firsts, sizes)
    return Examples(clips=clips, policy=policies, starts=firsts)


def origins_of(clips: Sequences) -> list[tuple[str, str]]:
    """Return each clip's sequence, and the time at which it starts there."""
    assert clips.times is not None
    unit = unit_of(clips)
    starts = zip(clips.ids, clips.times[clips.starts], strict=True)
    return [(short(name, 80), f"{time_text(time)} {unit}".strip()) for name, time in starts]


def in_surroundings(typical: Examples, sequences: Sequences) -> tuple[Sequences, Array]:
    """Widen the clips to one length, short of any gap. Return them, and each example's steps."""
    whole, lengths = Part.of(sequences), typical.clips.lengths
    within = np.searchsorted(whole.starts, typical.starts, side="right") - 1
    sizes = np.minimum(max(lengths.max(), _MIN_SHOWN), whole.lengths[within])
    latest = whole.starts[within] + whole.lengths[within] - sizes
    firsts = (typical.starts - (sizes - lengths) // 2).clip(whole.starts[within], latest)
    offsets = typical.starts - firsts
    return sequences.clips(firsts, sizes), np.c_[offsets, offsets + lengths]
