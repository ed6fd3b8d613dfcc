"""Clustering by gaps rather than by variance, so that a small group is found beside a large one."""

import warnings

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from seqdis.core.sequences import Array

_NEIGHBOURS = 10
# A weak link between all points keeps a few outliers from becoming a group.
_BACKGROUND_AFFINITY = 0.01


def spectral_groups(points: Array, count: int) -> Array:
    """Assign points (N, D) to `count` groups, numbered from the largest.

    This is normalised spectral clustering, with each point's scale set by its tenth neighbour.
    """
    if len(points) <= count:
        return np.arange(len(points))
    squared = cdist(points, points, "sqeuclidean")
    neighbour = min(_NEIGHBOURS, max(1, len(points) // (2 * count)))
    scale = np.sqrt(np.sort(squared, axis=1)[:, neighbour]) + 1e-3 * np.sqrt(squared.mean()) + 1e-12
    affinity = np.exp(-squared / np.outer(scale, scale))
    np.fill_diagonal(affinity, 0)
    affinity += _BACKGROUND_AFFINITY * affinity.mean()
    weight = affinity.sum(1) ** -0.5
    leading = (len(points) - count, len(points) - 1)
    _, vectors = eigh(affinity * np.outer(weight, weight), subset_by_index=leading)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with warnings.catch_warnings():
        # Too few distinct points leave a policy unused, which the evaluation reports.
        warnings.simplefilter("ignore", ConvergenceWarning)
        groups = KMeans(count, n_init=10, random_state=0).fit_predict(vectors)
    by_size = np.argsort(-np.bincount(groups, minlength=count), kind="stable")
    return by_size.argsort()[groups]
