"""Other ways to label one series (T, C). Each is handed the true number of states."""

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


def time2state(x: Array, count: int) -> Array:
    """`count` is the most components of its Dirichlet process mixture."""
    from tsseg.algorithms import Time2StateDetector

    return Time2StateDetector(n_states=count, random_state=0).fit_predict(_standardised(x))


def ticc(x: Array, count: int) -> Array:
    from tsseg.algorithms import TiccDetector

    return TiccDetector(n_states=count).fit_predict(_standardised(x))


def ggs(x: Array, _: int) -> Array:
    """It finds only change points, so each segment is a state."""
    from tsseg.algorithms import GreedyGaussianDetector

    changes = GreedyGaussianDetector(random_state=0).fit_predict(_standardised(x))
    return np.searchsorted(changes, np.arange(len(x)), "right")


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
    "Time2State": lambda x, _: time2state(x, 20),
    "Time2State, K given": time2state,
    "GGS": ggs,
    "TICC, K given": ticc,
    "k-means, K given": k_means,
    "Gaussian HMM, K given": gaussian_hmm,
}


def _standardised(x: Array) -> Array:
    return (x - x.mean(0, float)) / (x.std(0) + 1e-12)
