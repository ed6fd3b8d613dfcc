"""Putting features on one scale, and taking the drift out of them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.tracks import Tracks, changes, held
from seqdis.seqvae.discovery.tuning import Tuning

_MOST_MEASURED = 2**16


@frozen(kw_only=True, eq=False)
class Scaling:
    """From F features to C channels of about unit deviation.

    Attributes:
        centre: (F,) what stands in for a feature that has not been seen yet.
        drifts: (F,) true for a feature that is replaced by its change from step to step.
        basis: (F, C).
        reach: (F,) beyond this distance from the centre, a feature counts only by its logarithm.
    """

    centre: Array
    drifts: Array
    basis: Array
    reach: Array | None = None

    @classmethod
    def of(
        cls,
        features: Array,
        lengths: Array,
        groups: Sequence[int],
        weights: Sequence[float],
        tuning: Tuning,
    ) -> Self:
        """Measure features (S, F). Those of a group share one scale.

        Args:
            groups: The sizes of the groups. By default each feature is one.
            weights: The deviation that each group gets, relative to the others. By default equal.
        """
        centre = np.ma.masked_invalid(features).mean(0).filled(0).astype(np.float32)
        values = held(features - centre, lengths)
        reach = _reach(values, tuning)
        values = _tamed(values, reach)
        drifts = _drifts(values, lengths, tuning)
        values = _without_drift(values, lengths, drifts)
        sizes = np.array(groups or [1] * len(centre))
        variances = _variances(values, tuning)
        variance = np.add.reduceat(variances, sizes.cumsum() - sizes)
        wanted = np.array(weights or [1] * len(sizes)) * (variance > 1e-12)
        scale = (wanted / np.sqrt(np.maximum(variance, 1e-12))).repeat(sizes)
        at = np.arange(0, len(values), -(-len(values) // tuning.moments))
        memory = _memory(values, at, tuning)
        scale *= (memory / memory.max()) ** tuning.memory_exponent
        if tuning.presence_exponent:
            presence = np.isfinite(features).mean(0)
            scale *= (presence / presence.max()) ** tuning.presence_exponent
        sample = (values[at] - values[at].mean(0)) * scale
        basis = np.diag(scale)
        if len(scale) > tuning.channels:
            from sklearn.utils.extmath import randomized_svd

            basis = scale[:, None] * randomized_svd(sample, tuning.channels, random_state=0)[2].T
        total = np.sum(scale**2 * variances)
        basis *= np.sqrt(basis.shape[1] / max(total, 1e-12))
        return cls(centre=centre, drifts=drifts, basis=basis.astype(np.float32), reach=reach)

    def __call__(self, features: Array, lengths: Array) -> Tracks:
        values = _tamed(held(features - self.centre, lengths), self.reach)
        values = _without_drift(values, lengths, self.drifts)
        return Tracks(values=values @ self.basis, lengths=lengths)


def _reach(values: Array, tuning: Tuning) -> Array | None:
    if not (factor := tuning.spike_reach):
        return None
    usual = np.quantile(np.abs(_sample(values)), 1 - 2 * tuning.spikes, axis=0)
    return np.where(usual > 0, factor * usual, np.finfo(np.float32).max).astype(np.float32)


def _tamed(values: Array, reach: Array | None) -> Array:
    """A knock on a sensor can be so large that all else in its channel would seem still."""
    if reach is None or not (far := np.abs(values) > reach).any():
        return values
    values, limit = values.copy(), reach[far.nonzero()[1]]
    values[far] = np.sign(values[far]) * limit * (1 + np.log(np.abs(values[far]) / limit))
    return values


def _sample(values: Array) -> Array:
    return values[:: -(-len(values) // _MOST_MEASURED)].astype(float)


def _variances(values: Array, tuning: Tuning) -> Array:
    """Leave out the furthest values, so that one spike does not silence its feature."""
    sample = _sample(values)
    trimmed = sample.clip(*np.quantile(sample, [tuning.spikes, 1 - tuning.spikes], axis=0)).var(0)
    # A feature that is constant but for rare events has only those to tell.
    return np.maximum(trimmed, sample.var(0) / 25)


def _memory(values: Array, at: Array, tuning: Tuning) -> Array:
    """Return how far each feature, or its size, follows from the last two steps.

    White noise holds no state, and many such features would drown the one that does.
    """
    now, memory = values[at] - values[at].mean(0), np.full(values.shape[1], tuning.least_memory)
    for lag in (1, 2):
        before = values[np.maximum(at - lag, 0)]
        for pair in ((now, before), (np.abs(now), np.abs(before))):
            one, other = ((part - part.mean(0)) / (part.std(0) + 1e-12) for part in pair)
            memory = np.maximum(memory, np.abs(np.mean(one * other, 0)))
    return memory


def _without_drift(values: Array, lengths: Array, drifts: Array) -> Array:
    return np.where(drifts, changes(values, lengths), values) if drifts.any() else values


def _drifts(values: Array, lengths: Array, tuning: Tuning) -> Array:
    """Tell the features that wander, and never jump or rest, in most of the longest stretches."""
    longest = np.argsort(-lengths, kind="stable")[: tuning.drift_stretches]
    stops = lengths.cumsum()
    votes = [
        _wanders(values[stops[index] - lengths[index] : stops[index]], tuning.abruptness)
        for index in longest
        if lengths[index] >= tuning.shortest_drift
    ]
    return np.sum(votes or np.zeros((1, values.shape[1])), 0) > len(longest) / 2


def _wanders(values: Array, abruptness: float) -> Array:
    length = len(values)
    tracks, long = Tracks(values=values, lengths=np.array([length])), length // 16

    def changes_over(scale: int) -> Array:
        at = np.arange(scale, length - scale, max(1, scale // 4))
        return np.abs(tracks.mean(at, at + scale) - tracks.mean(at - scale, at))

    at = np.arange(0, length - 2 * long, max(1, long // 4))
    slow = tracks.mean(at, at + 2 * long).var(0) > values.var(0) / 4
    brief, lengthy = changes_over(max(1, long // 16)), changes_over(long)
    # Between the ramps from one level to another, longer means only average more noise away.
    restless = np.median(lengthy, 0) > np.median(brief, 0)
    return slow & restless & (brief.max(0) < abruptness * lengthy.max(0))
