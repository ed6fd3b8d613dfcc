"""A linear forecast of each channel under each policy. It places a change at its very step."""

from typing import Self

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.tracks import Tracks

# Student's t, so that the steps just after a change do not spoil the fit.
_FREEDOM = 4
_ROUNDS = 3
_LEAST_VARIANCE = 1e-4


@frozen(kw_only=True, eq=False)
class Lagged:
    """N steps of C channels, each with the P steps before it and those after it.

    Attributes:
        now: (C, N, 1).
        sides: (2, C, N, P + 1), with a constant 1 last.
        whole: (2, N) false where a stretch ends at the step, so that a side is empty.
    """

    now: Array
    sides: Array
    whole: Array

    @classmethod
    def of(cls, tracks: Tracks, at: Array, lags: int) -> Self:
        start, stop = tracks.bounds(at)
        offsets = np.outer([-1, 1], np.arange(1, lags + 2))[:, None]
        steps = np.clip(at[:, None] + offsets, start[:, None], stop[:, None] - 1)
        sides = np.stack([tracks.values.T[:, side] for side in steps])
        sides[..., -1] = 1
        whole = np.stack([at > start, at < stop - 1])
        return cls(now=tracks.values[at].T[..., None], sides=sides, whole=whole)


@frozen(kw_only=True, eq=False)
class Forecast:
    """An autoregression, which for a steady signal holds backwards in time as it does forwards.

    Attributes:
        coefficients: (C, P + 1, K).
        variances: (C, 1, K) of the errors.
    """

    coefficients: Array
    variances: Array

    @classmethod
    def of(cls, lagged: Lagged, groups: Array) -> Self:
        fits = []
        for group in range(groups.max() + 1):
            side, step = np.nonzero((groups == group) & lagged.whole)
            given = lagged.sides.swapaxes(0, 1)[:, side, step].astype(float)
            fits.append(_fit(given, lagged.now[:, step].astype(float)))
        coefficients, variances = (
            np.concatenate(part, 2, dtype=np.float32) for part in zip(*fits, strict=True)
        )
        return cls(coefficients=coefficients, variances=variances)

    def costs(self, lagged: Lagged, side: int) -> Array:
        """Return (N, K) in nats, forecast from the past (side 0) or from the future (1)."""
        errors = lagged.sides[side] @ self.coefficients
        errors -= lagged.now
        errors *= errors
        errors /= _FREEDOM * self.variances
        errors += 1
        costs = (_FREEDOM + 1) / 2 * np.log(errors, out=errors).sum(0)
        return costs + np.log(self.variances).sum(0) / 2

    def evidence(self, lagged: Lagged, cap: float) -> Array:
        """Return (N, K) in nats above each step's cheapest policy, at most `cap`.

        Just after a change the past misleads, and just before it the future, so the better counts.
        """
        sides = [
            np.where(lagged.whole[side, :, None], self.costs(lagged, side), 1e9)
            for side in range(2)
        ]
        costs = np.minimum.reduce(sides)
        return np.minimum(costs - costs.min(1, keepdims=True), cap)


def _fit(given: Array, wanted: Array) -> tuple[Array, Array]:
    """Regress (C, N, 1) on (C, N, P + 1) by reweighted least squares."""
    count = max(1, wanted.shape[1])
    ridge = np.diag(np.r_[np.ones(given.shape[2] - 1), 1e-3])
    variance = np.square(wanted - wanted.sum(1, keepdims=True) / count).sum(1, keepdims=True)
    variance, weights = variance / count / 10 + _LEAST_VARIANCE, np.ones_like(wanted)
    for _ in range(_ROUNDS):
        weighted = (given * weights).mT
        coefficients = np.linalg.solve(weighted @ given + 10 * variance * ridge, weighted @ wanted)
        errors = np.square(wanted - given @ coefficients)
        variance = (weights * errors).sum(1, keepdims=True) / count + _LEAST_VARIANCE
        weights = (_FREEDOM + 1) / (_FREEDOM + errors / variance)
    return coefficients, variance
