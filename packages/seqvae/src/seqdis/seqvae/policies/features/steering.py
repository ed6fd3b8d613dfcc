"""A controllability score: unpredictable, clustered velocities mark what a player steers."""

import numpy as np

from seqdis.core.data.sequences import Array

_AHEAD, _ACTIONS = 3, 5
# Both keep the ratio finite, and so set what is too little to matter.
_MIN_INNOVATION, _MIN_SPREAD = 0.05, 0.05
_MIN_STEPS = 64


def persistence(velocity: Array) -> float:
    """Return the mean autocorrelation of (S, D) at lags of 1 and 2. NaN parts the clips."""
    return (correlation(velocity[1:], velocity[:-1]) + correlation(velocity[2:], velocity[:-2])) / 2


def correlation(one: Array, other: Array) -> float:
    """Return that of two vectors (S, D), over the steps at which both are known."""
    known = np.isfinite(one + other).all(1)
    if not known.any():
        return 0.0
    one, other = (each[known] - each[known].mean(0) for each in (one, other))
    return float((one * other).sum() / (np.sqrt((one**2).sum() * (other**2).sum()) + 1e-9))


def steeredness(velocity: Array, place: Array) -> float:
    """Score velocities (S, D), with NaN between clips, of something at places (S, P).

    An action is a lasting change that neither place nor velocity foretells, as they do a bounce.
    And there are few actions, so the velocities form clusters, which those of a wanderer do not.
    The score is the variance of such changes over that within the clusters.
    """
    from sklearn.cluster import KMeans
    from sklearn.ensemble import ExtraTreesRegressor

    lagged = [np.roll(velocity, -lag, 0) for lag in range(_AHEAD + 2)]
    steps = np.flatnonzero(np.isfinite(np.hstack(lagged)).all(1))
    if len(steps) < _MIN_STEPS or not (variance := velocity[steps].var(0).sum()):
        return _MIN_INNOVATION
    given, (known, tested) = np.c_[np.nan_to_num(place), velocity], np.array_split(steps, 2)
    trees = ExtraTreesRegressor(16, min_samples_leaf=5, random_state=0)
    foretold = trees.fit(given[known], lagged[_AHEAD][known]).predict(given[tested])
    surprise, after = (lagged[lag][tested] - foretold for lag in (_AHEAD, _AHEAD + 1))
    innovation = max((surprise * after).sum(1).mean() / variance, 0)
    clusters = KMeans(min(_ACTIONS, len(np.unique(velocity[steps], axis=0))), random_state=0)
    spread = clusters.fit(velocity[steps]).inertia_ / len(steps) / variance
    lasting = max(persistence(velocity), _MIN_INNOVATION)
    return float(lasting * (innovation + _MIN_INNOVATION) / (spread + _MIN_SPREAD))
