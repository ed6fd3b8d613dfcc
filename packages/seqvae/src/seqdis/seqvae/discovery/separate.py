"""The search for clusters that gaps part.

What is constant within a clip, such as a size, keeps its look-alikes as a policy does. Only gaps
tell policies from the slices of such an unbroken range. And where single steps fall apart, no
window need blur a change.
"""

import numpy as np
import scipy
from attrs import evolve

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.grouping import Grouping, k_means, renumbered
from seqdis.seqvae.discovery.links import Links
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.neighbours import Points
from seqdis.seqvae.discovery.tuning import Tuning

_FEWEST_STEPS, _MOST_POINTS = 100, 800
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 3, 10
_POINTS_FOR_EACH_NEIGHBOUR = 12
_STARTS = 3
_STRAYS = 0.03


def separate(
    moments: Moments, links: Links, wanted: int | None, tuning: Tuning, random: np.random.Generator
) -> Grouping | None:
    """Part whole clips if they fall apart, and else single steps. None if neither do."""
    clips = np.cumsum(moments.joined == 0) - 1
    whole = [clips] * (are_clips(moments, tuning) and _are_steady(moments, clips, tuning))
    single = [np.arange(len(moments))] * (len(moments) >= _FEWEST_STEPS)
    for pieces in whole + single:
        points, steps = _described(moments, pieces, tuning.gap_channels)
        sample = random.permutation(len(points))[:_MOST_POINTS]
        if (clusters := _clusters(points[sample], wanted, steps > 1, tuning, random)) is None:
            continue
        own = links.only(links.widths <= max(1, steps))
        prior = own.widths ** -float(tuning.width_exponent)
        groups = renumbered(clusters[Points(points[sample]).nearest(points)[0]])[pieces]
        # The gaps leave no boundary to place, so a forecast could only blur them.
        found = Grouping(
            moments=moments,
            links=own,
            groups=groups,
            weights=prior,
            grain=steps,
            tuning=evolve(tuning, forecast_weight=0, doubt=0),
            search="separate",
        )
        # Steps that part, but never stay, are the phases of one flicker.
        if found.bout_length >= tuning.shortest_bout * moments.spacing:
            return found.weighed(prior)
    return None


def are_clips(moments: Moments, tuning: Tuning) -> bool:
    """Whether the data are many recordings, each so short that it may hold one policy."""
    count = moments.recordings
    return count >= tuning.many_recordings and moments.steps <= count * tuning.longest_clip


def _are_steady(moments: Moments, clips: Array, tuning: Tuning) -> bool:
    """A few clips that change policy can fall apart too, by the mixture that each holds."""
    first, stop = _bounds(moments, clips)
    middle = (first + stop - 1) // 2
    early, late = moments.tracks.mean(first, middle + 1), moments.tracks.mean(middle, stop)
    variance = early.var(0).sum() + late.var(0).sum() + 1e-12
    return bool(np.square(late - early).sum(1).mean() / variance < tuning.most_unsteady)


def _bounds(moments: Moments, pieces: Array) -> tuple[Array, Array]:
    """Return the step of each piece's first moment, and the step after its last."""
    first = moments.at[np.diff(pieces, prepend=-1) > 0]
    return first, moments.at[np.diff(pieces, append=-1) != 0] + 1


def _described(moments: Moments, pieces: Array, channels: int) -> tuple[Array, float]:
    """Return each piece's mean and its swing at each time scale, and the usual steps of a piece."""
    first, stop = _bounds(moments, pieces)
    steps = float(np.median(stop - first))
    scales = [2**octave for octave in range(int(np.log2(steps)))]
    swings = [np.sqrt(moments.tracks.energy(one, first, stop) / len(scales)) for one in scales]
    parts = [part[:, :channels] for part in (moments.tracks.mean(first, stop), *swings)]
    return np.hstack(parts, dtype=np.float32), steps


def _clusters(
    points: Array, wanted: int | None, whole: bool, tuning: Tuning, random: np.random.Generator
) -> Array | None:
    """Return the most clusters, by spectral clustering, that hardly share a neighbour."""
    size = len(points)
    neighbours = np.clip(size // _POINTS_FOR_EACH_NEIGHBOUR, _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)
    most = min(wanted or tuning.most_policies, size // (neighbours + 1))
    if most < (wanted or 2):
        return None
    distances = scipy.spatial.distance.cdist(points, points)
    # Copies of one point would be each other's only neighbours, so all that are as near count.
    reach = np.partition(distances, neighbours, axis=1)[:, neighbours, None]
    graph = (distances <= reach + tuning.resolution) * (1 - np.eye(size))
    graph += graph.T
    degree = graph.sum(1)
    values, modes = np.linalg.eigh(graph / np.sqrt(degree * degree[:, None]))
    lenient = wanted and whole
    leak = tuning.most_leak_if_asked if lenient else tuning.most_leak
    # K clusters that each leak less than this need K eigenvalues within twice as much of 1.
    possible = min(most, np.count_nonzero(values > 1 - 2 * leak))
    found, least = None, 1.0
    for count in range(wanted or 2, possible + 1):
        places = modes[:, -count:]
        places = places / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-12)
        clusters = k_means(places, count, random, starts=_STARTS)
        members = np.eye(count)[clusters]
        between = members.T @ graph @ members
        worst = 1 - np.min(between.diagonal() / (between.sum(1) + 1e-9))
        if worst < leak and (lenient or _gap(points, distances, clusters) > tuning.least_gap):
            found, least = clusters, min(least, worst)
    return found if wanted or least < tuning.clean_leak else None


def _gap(points: Array, distances: Array, clusters: Array) -> float:
    """Return how near any cluster comes to another, in radii of the more compact of the two.

    Along a line, few links cross even a cut that has no gap.
    """
    members = [clusters == cluster for cluster in range(clusters.max() + 1)]
    radii = np.array([np.sqrt(points[own].var(0).sum()) for own in members]) + 1e-6
    nearest = np.stack([distances[:, own].min(1) for own in members], 1)
    gaps = np.stack([np.quantile(nearest[own], _STRAYS, axis=0) for own in members])
    np.fill_diagonal(gaps, np.inf)
    return float(np.min(gaps / np.minimum(radii, radii[:, None])))
