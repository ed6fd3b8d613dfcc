"""Linear embeddings: principal components, and slow features in their time-lagged form (TICA)."""

from typing import NamedTuple

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.windows import RESOLUTION

_COMPONENTS = 12
# The ridge is this many variances for each feature per independent window.
_RIDGE = 2.0


class Embedding(NamedTuple):
    """Points (N, d) with a mean of 0, and the autocorrelation (d,) of each axis."""

    points: Array
    autocorrelation: Array


def principal_components(features: Array, total: Array, lagged: Array) -> Embedding:
    """Keep the features' own distances, which slow features give up for whatever lasts longest."""
    variances, axes = (part[..., ::-1][..., :_COMPONENTS] for part in np.linalg.eigh(total))
    variances = variances + RESOLUTION**2
    autocorrelation = ((lagged @ axes * axes).sum(0) / variances).clip(0, 1)
    points = features @ (axes / np.sqrt(variances[0])).astype(np.float32)
    return Embedding(points, np.sort(autocorrelation)[::-1])


def slow_features(features: Array, total: Array, lagged: Array, windows: float) -> Embedding:
    """Project centred features (N, D) on the axes that change least from a window to the next.

    An axis gets a variance in proportion to its autocorrelation, so that noise counts for little.

    Args:
        total: (D, D) their covariance.
        lagged: (D, D) their covariance with the next window that shares no step.
        windows: How many such windows the data holds.
    """
    size = len(total)
    total = total + RESOLUTION**2 * np.eye(size)
    ridge = np.diag(_RIDGE * size / windows * total.diagonal())
    kept = max(0, size - _COMPONENTS), size - 1
    values, axes = scipy.linalg.eigh(lagged, total + ridge, subset_by_index=kept)
    values, axes = np.maximum(values[::-1], 1e-3), axes[:, ::-1]
    variances = (total @ axes * axes).sum(0)
    axes = axes * np.sqrt(values / values[0] / variances)
    return Embedding(features @ axes.astype(np.float32), np.minimum(values / variances, 1))
