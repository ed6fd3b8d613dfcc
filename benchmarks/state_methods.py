"""Other ways to label one series (T, C). The baselines are told the true number of states."""

from collections.abc import Callable

import numpy as np

from seqdis.core.data.sequences import Array

_WINDOW = 128


def clap(x: Array, _: int) -> Array:
    """Its defaults. With no change point there is one state, on which its classifier would fail."""
    from claspy.segmentation import BinaryClaSPSegmentation
    from claspy.state_detection import AgglomerativeCLaPDetection

    x = x.astype(float)
    if not len(changes := BinaryClaSPSegmentation(n_jobs=1).fit_predict(x)):
        return np.zeros(len(x), int)
    return AgglomerativeCLaPDetection(n_jobs=1).fit_predict(x, changes)


def k_means(x: Array, count: int) -> Array:
    """Group each channel's mean and log deviation over the window round each step."""
    from scipy.ndimage import uniform_filter1d
    from sklearn.cluster import KMeans

    z = _standardised(x)
    mean, square = (uniform_filter1d(part, _WINDOW, axis=0) for part in (z, z**2))
    features = _standardised(np.c_[mean, np.log(np.maximum(square - mean**2, 0) + 1e-6)])
    return KMeans(count, n_init=10, random_state=0).fit_predict(features)


def gaussian_hmm(x: Array, count: int) -> Array:
    from hmmlearn.hmm import GaussianHMM

    return GaussianHMM(count, n_iter=50, random_state=0).fit(z := _standardised(x)).predict(z)


PEERS: dict[str, Callable[[Array, int], Array]] = {
    "CLaP": clap,
    "k-means": k_means,
    "Gaussian HMM": gaussian_hmm,
}


def _standardised(x: Array) -> Array:
    return (x - x.mean(0)) / (x.std(0) + 1e-12)
