"""The form of a rhythm: what is left of it without its tempo, size, level and phase."""

from typing import Self

import numpy as np
import scipy
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.traits import Traits, traits_of
from seqdis.seqvae.discovery.tuning import Tuning

_POINTS_IN_A_CYCLE = 16
_QUARTER = _POINTS_IN_A_CYCLE // 4


@frozen(kw_only=True, eq=False)
class Forms:
    """N pieces of a recording.

    Attributes:
        whole: (N, F) the mean of random Fourier features of all quarter cycles.
        halves: (2, N, F) the same of the early and the late ones.
        regularity: (N,) how well a piece correlates with itself a cycle later.
    """

    traits: Traits
    whole: Array
    halves: Array
    regularity: Array

    @classmethod
    def of(cls, pieces: list[Array], tuning: Tuning, random: np.random.Generator) -> Self:
        """Describe pieces (steps, C)."""
        size = _QUARTER * pieces[0].shape[1]
        sharpness = np.geomspace(*tuning.form_sharpness, tuning.form_filters)
        filters = random.normal(size=(size, len(sharpness))) * sharpness
        traits = [traits_of(piece.T[None]) for piece in pieces]
        cycles = [_in_cycles(*pair, tuning) for pair in zip(pieces, traits, strict=True)]
        means = np.stack(
            [_mean_features(each, filters / size**0.5) for each in cycles], 1, dtype=np.float32
        )
        return cls(
            traits=Traits(*map(np.concatenate, zip(*traits, strict=True))),
            whole=means[0],
            halves=means[1:],
            regularity=np.array([*map(_regularity, cycles)]),
        )


def _in_cycles(piece: Array, traits: Traits, tuning: Tuning) -> Array:
    """Return the piece at the level 0, the size 1 and the same number of points in each cycle."""
    period = min(np.exp(-traits.tempo.item()), len(piece) / tuning.fewest_cycles)
    step = period / _POINTS_IN_A_CYCLE
    sums = np.pad((piece - traits.level) / traits.swing, ((1, 0), (0, 0))).cumsum(0)
    integral = scipy.interpolate.CubicSpline(np.arange(len(sums)), sums)
    return np.diff(integral(np.arange(0, len(piece), step)), axis=0) / step


def _mean_features(points: Array, filters: Array) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(points, _QUARTER, axis=0)
    angles = (windows.reshape(len(windows), -1) @ filters).astype(np.float32)
    features = np.c_[np.cos(angles), np.sin(angles)] / filters.shape[1] ** 0.5
    parts = features, *np.array_split(features, 2)
    return np.stack([np.average(part, 0, np.hanning(len(part) + 2)[1:-1]) for part in parts])


def _regularity(points: Array) -> float:
    """An overtone makes the tempo higher than that of the whole cycle, so lags up to two count."""
    longest = min(2 * _POINTS_IN_A_CYCLE, len(points) - _POINTS_IN_A_CYCLE // 2)
    lags = range(_POINTS_IN_A_CYCLE * 3 // 4, longest + 1)
    pairs = ((points[:-lag].ravel(), points[lag:].ravel()) for lag in lags)
    return max((2 * a @ b / (a @ a + b @ b + 1e-9) for a, b in pairs), default=0.0)
