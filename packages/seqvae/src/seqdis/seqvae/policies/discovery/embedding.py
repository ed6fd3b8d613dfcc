"""Linear embeddings: principal components, and slow features in their time-lagged form (TICA)."""

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.windows import RESOLUTION

_COMPONENTS = 12
# The ridge is this many variances for each feature per independent window.
_RIDGE = 2.0


def principal_components(features: Array, total: Array) -> Array:
    """PCA without whitening, which keeps the distances that slow features distort."""
    variances, axes = (part[..., ::-1][..., :_COMPONENTS] for part in np.linalg.eigh(total))
    return features @ (axes / np.sqrt(variances[0] + RESOLUTION**2)).astype(np.float32)


def slow_features(features: Array, total: Array, lagged: Array, windows: float) -> Array:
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
    return features @ axes.astype(np.float32)
