"""Label-free baselines. Each takes the standardised channels that the model is given."""

import numpy as np
from hmmlearn.hmm import GaussianHMM
from sklearn.cluster import KMeans

from seqdis.core import Run, Sequences
from seqdis.core.data.sequences import Array

WINDOW = 64


def standardised(run: Run, sequences: Sequences) -> list[Array]:
    """A missing value is interpolated, for the baselines have no mask."""
    values = (sequences.values - run.description.offset) / run.description.scale
    for channel in values.T:
        seen = np.flatnonzero(~np.isnan(channel))
        channel[:] = np.interp(np.arange(len(channel)), seen, channel[seen])
    return np.split(values, sequences.starts[1:])


def k_means(features: Array | list[Array], count: int, seed: int) -> Array:
    return KMeans(count, n_init=10, random_state=seed).fit_predict(np.asarray(features))


def moments(series: list[Array]) -> Array:
    """Each channel's mean and log deviation, standardised over the series."""
    features = np.array([np.r_[one.mean(0), np.log(one.std(0) + 1e-3)] for one in series])
    return (features - features.mean(0)) / features.std(0)


def resampled(series: list[Array]) -> Array:
    """Each series stretched to the median length, and flattened."""
    grid = np.linspace(0, 1, int(np.median([len(one) for one in series])))
    return np.array(
        [[np.interp(grid, np.linspace(0, 1, len(x)), x) for x in one.T] for one in series]
    ).reshape(len(series), -1)


def window_k_means(series: list[Array], count: int, seed: int) -> Array:
    """Group the moments of 64-step windows, and give every step its window's group."""
    windows = [part for one in series for part in np.array_split(one, len(one) // WINDOW)]
    return k_means(moments(windows), count, seed).repeat([len(part) for part in windows])


def gaussian_hmm(series: list[Array], count: int, seed: int) -> Array:
    """Return the state of every step."""
    steps, lengths = np.concatenate(series), [len(one) for one in series]
    return (
        GaussianHMM(count, n_iter=50, random_state=seed).fit(steps, lengths).predict(steps, lengths)
    )


def frame_differences(video: Sequences) -> Array:
    """Each clip's mean absolute change in grey, flattened."""
    greys = (np.asarray(clip, np.float32).mean(-1) for clip in video.arrays())
    return np.array([np.abs(np.diff(grey, axis=0)).mean(0).ravel() for grey in greys])
