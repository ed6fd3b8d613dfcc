"""The search for kinds of rhythm, each of which comes in an unbroken range of styles.

Look-alikes have the same tempo and size, so their groups would be slices of that range.
"""

from typing import NamedTuple

import numpy as np
from attrs import evolve

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.forms import Forms
from seqdis.seqvae.discovery.grouping import Grouping
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.recurring import recurring
from seqdis.seqvae.discovery.rhythm_kinds import by_form, plain_kinds
from seqdis.seqvae.discovery.separate import bounds, parted
from seqdis.seqvae.discovery.soundness import is_sound
from seqdis.seqvae.discovery.traits import RESOLUTION
from seqdis.seqvae.discovery.tuning import Tuning


class _Pieces(NamedTuple):
    """Those that are long enough, and for each moment the one that it is in, or the next."""

    forms: Forms
    lengths: Array
    of_moment: Array

    def rhythmic_share(self, tuning: Tuning) -> float:
        regular = self.forms.regularity > tuning.least_regularity
        return float(np.average(regular, weights=self.lengths))


def rhythms(
    rival: Grouping, links: Links, wanted: int | None, tuning: Tuning, random: np.random.Generator
) -> Grouping | None:
    """Part clips, or else bouts, by their form and then at gaps in their style.

    None if they are no steady rhythms, do not fall apart so, or are parted finer by the `rival`.
    """
    many = rival.moments.recordings >= tuning.many_recordings
    clips = _of_clips(rival, links, wanted, tuning, random) if many else None
    if clips or rival.search == "separate":
        return clips
    return _of_bouts(rival, links, wanted, tuning, random)


def _of_clips(
    rival: Grouping, links: Links, wanted: int | None, tuning: Tuning, random: np.random.Generator
) -> Grouping | None:
    moments, gapped = rival.moments, rival.search == "separate"
    clips = _described(moments, np.cumsum(moments.joined < 1) - 1, tuning, random)
    if not clips or clips.rhythmic_share(tuning) < tuning.rhythmic_share:
        return None
    kinds = plain_kinds(clips.forms, wanted, tuning, random)
    if kinds is None and wanted and not gapped:
        kinds = by_form(clips.forms, wanted, tuning, random)
    if kinds is None or (gapped and rival.count > kinds.max() + 1):
        return None
    return parted(moments, links, kinds[clips.of_moment], float(np.median(clips.lengths)), tuning)


def _of_bouts(
    rival: Grouping, links: Links, wanted: int | None, tuning: Tuning, random: np.random.Generator
) -> Grouping | None:
    moments = rival.moments
    if moments.steps < tuning.fewest_rhythms * tuning.shortest_rhythm:
        return None
    # Slices of a range are the wrong groups, but their bouts end where the rhythm changes.
    slices = recurring(moments, links, tuning.rhythm_grain, None, tuning, random)
    bouts = is_sound(slices) and _described(moments, moments.bouts(slices.groups), tuning, random)
    # A real recording often holds a few rhythms beside other states, which forms would lump.
    if not bouts or bouts.rhythmic_share(tuning) < tuning.steady_share:
        return None
    kinds = plain_kinds(bouts.forms, wanted, tuning, random)
    if kinds is None or _have_one_style(rival, bouts):
        return None
    # Slices are many. A few more groups than kinds are states that the gaps have missed.
    if not wanted and kinds.max() + 1 <= rival.count < 2 * (kinds.max() + 1):
        return None
    prior = slices.links.widths ** -float(tuning.width_exponent)
    return evolve(slices, groups=kinds[bouts.of_moment]).weighed(prior)


def _described(
    moments: Moments, pieces: Array, tuning: Tuning, random: np.random.Generator
) -> _Pieces | None:
    """Describe the pieces that are numbered by moment, (N,), unless too few are long."""
    first, stop = bounds(moments, pieces)
    long = np.flatnonzero(stop - first >= tuning.shortest_rhythm)
    lengths = (stop - first)[long]
    if len(long) < tuning.fewest_rhythms or lengths.sum() < tuning.steady_share * sum(stop - first):
        return None
    values = _leading(moments.tracks.values, first, stop, tuning.rhythm_channels)
    forms = Forms.of([values[first[piece] : stop[piece]] for piece in long], tuning, random)
    return _Pieces(forms, lengths, np.searchsorted(long, pieces).clip(max=len(long) - 1))


def _have_one_style(found: Grouping, pieces: _Pieces) -> bool:
    """Whether the pieces of a group mostly have the same tempo and size. Then it is no slice."""
    votes = np.zeros((len(pieces.lengths), found.count))
    np.add.at(votes, (pieces.of_moment, found.groups), 1)
    groups, traits = votes.argmax(1), pieces.forms.traits
    style = np.c_[traits.tempo / RESOLUTION["tempo"], traits.size / RESOLUTION["size"]]
    first, second = np.nonzero(np.triu(groups == groups[:, None], 1))
    apart = np.abs(style[first] - style[second]).max(1)
    return not first.size or np.median(apart) < found.tuning.same_style


def _leading(values: Array, first: Array, stop: Array, count: int) -> Array:
    """Keep the principal components of the motion within pieces."""
    if values.shape[1] <= count:
        return values
    motion = np.concatenate([values[a:b] - values[a:b].mean(0) for a, b in np.c_[first, stop]])
    return values @ np.linalg.eigh(motion.T @ motion)[1][:, -count:]
