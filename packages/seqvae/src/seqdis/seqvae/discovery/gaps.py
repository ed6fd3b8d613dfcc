"""Clusters of points that gaps part."""

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.grouping import k_means
from seqdis.seqvae.discovery.tuning import Tuning


def gapped_clusters(
    points: Array, wanted: int | None, whole: bool, tuning: Tuning, random: np.random.Generator
) -> Array | None:
    """Return the most clusters, by spectral clustering, that hardly share a neighbour."""
    size = len(points)
    neighbours = np.clip(size // tuning.points_for_a_neighbour, *tuning.neighbours)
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
        clusters = k_means(places, count, random, starts=tuning.gap_starts)
        members = np.eye(count)[clusters]
        between = members.T @ graph @ members
        worst = 1 - np.min(between.diagonal() / (between.sum(1) + 1e-9))
        if worst < leak and (
            lenient or _gap(points, distances, clusters, tuning) > tuning.least_gap
        ):
            found, least = clusters, min(least, worst)
    return found if wanted or least < tuning.clean_leak else None


def _gap(points: Array, distances: Array, clusters: Array, tuning: Tuning) -> float:
    """Return how near any cluster comes to another, in radii of the more compact of the two.

    Along a line, few links cross even a cut that has no gap.
    """
    members = [clusters == cluster for cluster in range(clusters.max() + 1)]
    radii = np.array([np.sqrt(points[own].var(0).sum()) for own in members]) + 1e-6
    nearest = np.stack([distances[:, own].min(1) for own in members], 1)
    gaps = np.stack([np.quantile(nearest[own], tuning.gap_strays, axis=0) for own in members])
    np.fill_diagonal(gaps, np.inf)
    return float(np.min(gaps / np.minimum(radii, radii[:, None])))


def widest_gap(values: Array, resolution: float, tuning: Tuning) -> tuple[float, float]:
    """Return the widest gap along a line, in deviations of its wider side, and where it lies.

    It has the width 0 if chance could have left it among points as sparse as either side's.
    """
    values = np.sort(values)
    fewest = max(tuning.fewest_on_a_side, round(tuning.least_side * len(values)))
    gaps = np.diff(values)[fewest - 1 : max(0, len(values) - fewest)]
    if not gaps.size or gaps.max() < resolution:
        return 0.0, 0.0
    below, above = np.split(values, [fewest + gaps.argmax()])
    spacing = max(np.ptp(side) / (len(side) - 1) for side in (below, above))
    if gaps.max() < spacing * np.log(len(values) / tuning.gap_by_chance):
        return 0.0, 0.0
    return gaps.max() / max(below.std(), above.std(), resolution), (below[-1] + above[0]) / 2
