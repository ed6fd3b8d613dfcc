"""The search for clusters that gaps part.

What is constant within a clip, such as a size, keeps its look-alikes as a policy does. Only gaps
tell policies from the slices of such an unbroken range. And where single steps fall apart, no
window need blur a change.
"""

import numpy as np
from attrs import evolve

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.gaps import gapped_clusters
from seqdis.seqvae.discovery.grouping import Grouping, renumbered
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.neighbours import Points
from seqdis.seqvae.discovery.tuning import Tuning


def separate(
    moments: Moments, links: Links, wanted: int | None, tuning: Tuning, random: np.random.Generator
) -> Grouping | None:
    """Part whole clips if they fall apart, and else single steps. None if neither do."""
    clips = np.cumsum(moments.joined == 0) - 1
    whole = [clips] * (are_clips(moments, tuning) and _are_steady(moments, clips, tuning))
    single = [np.arange(len(moments))] * (len(moments) >= tuning.fewest_single_steps)
    for pieces in whole + single:
        points, steps = _described(moments, pieces, tuning.gap_channels)
        sample = random.permutation(len(points))[: tuning.gap_points]
        clusters = gapped_clusters(points[sample], wanted, steps > 1, tuning, random)
        if clusters is None:
            continue
        groups = renumbered(clusters[Points(points[sample]).nearest(points)[0]])[pieces]
        found = parted(moments, links, groups, steps, tuning)
        # Steps that part, but never stay, are the phases of one flicker.
        if found.bout_length >= tuning.shortest_bout * moments.spacing:
            return found
    return None


def parted(moments: Moments, links: Links, groups: Array, steps: float, tuning: Tuning) -> Grouping:
    """Return the grouping of pieces that last about so many steps."""
    own = links.only(links.widths <= max(1, steps))
    prior = own.widths ** -float(tuning.width_exponent)
    # The gaps leave no boundary to place, so a forecast could only blur them.
    return Grouping(
        moments=moments,
        links=own,
        groups=groups,
        weights=prior,
        grain=steps,
        tuning=evolve(tuning, forecast_weight=0, doubt=0),
        search="separate",
    ).weighed(prior)


def are_clips(moments: Moments, tuning: Tuning) -> bool:
    """Whether the data are many recordings, each so short that it may hold one policy."""
    count = moments.recordings
    return count >= tuning.many_recordings and moments.steps <= count * tuning.longest_clip


def _are_steady(moments: Moments, clips: Array, tuning: Tuning) -> bool:
    """A few clips that change policy can fall apart too, by the mixture that each holds."""
    first, stop = bounds(moments, clips)
    middle = (first + stop - 1) // 2
    early, late = moments.tracks.mean(first, middle + 1), moments.tracks.mean(middle, stop)
    variance = early.var(0).sum() + late.var(0).sum() + 1e-12
    return bool(np.square(late - early).sum(1).mean() / variance < tuning.most_unsteady)


def bounds(moments: Moments, pieces: Array) -> tuple[Array, Array]:
    """Return the step of each piece's first moment, and the step after its last."""
    first = moments.at[np.diff(pieces, prepend=-1) > 0]
    return first, moments.at[np.diff(pieces, append=-1) != 0] + 1


def _described(moments: Moments, pieces: Array, channels: int) -> tuple[Array, float]:
    """Return each piece's mean and its swing at each time scale, and the usual steps of a piece."""
    first, stop = bounds(moments, pieces)
    steps = float(np.median(stop - first))
    scales = [2**octave for octave in range(int(np.log2(steps)))]
    swings = [np.sqrt(moments.tracks.energy(one, first, stop) / len(scales)) for one in scales]
    parts = [part[:, :channels] for part in (moments.tracks.mean(first, stop), *swings)]
    return np.hstack(parts, dtype=np.float32), steps
