"""Standardising features: robust scales, weights by autocorrelation, PCA, and differenced drift."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.core.inference.discovered import LONGEST_BRIDGED
from seqdis.seqvae.policies.blocks import Blocks
from seqdis.seqvae.policies.switching_regression import SwitchingRegression, block_of
from seqdis.seqvae.policies.windows import Signal, principal_axes

_MAX_MEASURED, _MAX_SAMPLED = 2**16, 2**13
_MIN_AUTOCORRELATION = 0.02
# This share at each end is left out of a variance. An outlier lies twice as far out.
_TRIMMED = 0.005
# The longest stretches vote on drift, if they have so many steps.
_VOTING_STRETCHES, _SHORTEST_DRIFT = 16, 128
# A feature drifts if a short time never holds this share of its largest change.
_ABRUPT = 0.65
# Transitions are fitted to means over so many steps, and read so many components of the inputs.
_STRIDES, _MAX_INPUTS = (1, 4, 16), 8


class Weighting(NamedTuple):
    """How features count beside each other.

    Attributes:
        groups: The sizes of the groups that share one scale. By default each feature is one.
        weights: The deviation that each group gets, relative to the others. By default equal.
        presence: A feature is weighted by this power of the share of steps in which it is known.
        inputs: So many of the last features are given, and belong to no group. Policies are the
            ways in which the others answer them.
        stationary: Whether they are known not to drift.
        only: If any, the features that count at all.
    """

    groups: Sequence[int] = ()
    weights: Sequence[float] = ()
    presence: float = 0.0
    inputs: int = 0
    stationary: bool = False
    only: Sequence[int] = ()


@frozen(kw_only=True, eq=False)
class Scaling:
    """From F features to C channels of about unit deviation.

    Attributes:
        centre: (F,) what stands in for a feature that has not been seen yet.
        drifts: (F,) true for a feature that is replaced by its change from step to step.
        basis: (F, C).
        limit: (F,) beyond this distance from the centre, a feature counts only by its logarithm.
        axes: See `Signal`.
        inputs: The scaling of the given features, which follow these F.
    """

    centre: Annotated[Array, "centre"]
    drifts: Annotated[Array, "drifts"]
    basis: Annotated[Array, "basis"]
    limit: Annotated[Array | None, "reach"] = None
    axes: Annotated[Array | None, "axes"] = None
    inputs: Annotated["Scaling | None", "inputs"] = None

    @classmethod
    def fit(
        cls,
        features: Array,
        lengths: Array,
        weighting: Weighting,
        *,
        channels: int = 32,
        robust: bool = True,
    ) -> Self:
        """Measure features (S, F), in which NaN is missing.

        Args:
            channels: More features are reduced to this many principal components.
            robust: Compress outliers, and difference the features that drift.
        """
        features = features[:, : features.shape[1] - weighting.inputs]
        centre = np.ma.masked_invalid(features).mean(0).filled(0).astype(np.float32)
        values = forward_filled(features - centre, lengths)
        limit = _limit(values) if robust else None
        values = _compressed(values, limit)
        drifts = _drifts(values, lengths) & robust & (not weighting.stationary)
        values = _differenced(values, lengths, drifts)
        sizes, variances = np.array(weighting.groups or [1] * len(centre)), _variances(values)
        variance = np.add.reduceat(variances, sizes.cumsum() - sizes)
        wanted = np.array(weighting.weights or [1] * len(sizes)) * (variance > 1e-12)
        scale = (wanted / np.sqrt(np.maximum(variance, 1e-12))).repeat(sizes)
        at = np.arange(0, len(values), -(-len(values) // _MAX_SAMPLED))
        memory, presence = _autocorrelation(values, at), np.isfinite(features).mean(0)
        scale *= np.sqrt(memory / memory.max()) * (presence / presence.max()) ** weighting.presence
        counts = np.isin(np.arange(len(scale)), weighting.only) | (not weighting.only)
        basis = np.diag(scale := scale * counts)[:, counts]
        if counts.sum() > channels:
            from sklearn.utils.extmath import randomized_svd

            sample = (values[at] - values[at].mean(0)) * scale
            basis = scale[:, None] * randomized_svd(sample, channels, random_state=0)[2].T
        basis *= np.sqrt(basis.shape[1] / max(np.sum(scale**2 * variances), 1e-12))
        found = cls(centre=centre, drifts=drifts, basis=basis.astype(np.float32), limit=limit)
        return evolve(found, axes=principal_axes(_sample(values) @ basis))

    @classmethod
    def with_transitions(
        cls, features: Array, lengths: Array, weighting: Weighting, usable: Array
    ) -> tuple[Self, Signal]:
        """Fit the inputs' scaling too. The signal has transitions, of its `usable` (S,) steps."""
        found = cls.fit(features, lengths, weighting)
        if weighting.inputs:
            given = features[:, -weighting.inputs :]
            own = cls.fit(given, lengths, Weighting(), channels=_MAX_INPUTS, robust=False)
            found = evolve(found, inputs=own)
        signal, counted = found.signal(features, lengths), np.r_[0, usable.cumsum()]
        fits = (
            SwitchingRegression.fit(
                signal.transition_sums,
                signal.axes.shape[1],
                Blocks.of(lengths, block_of(stride)).mostly(counted),
                stride,
            )
            for stride in _STRIDES
        )
        return found, evolve(signal, transitions=tuple(filter(None, fits)))

    def __call__(self, features: Array, lengths: Array) -> Array:
        """Map (S, F) to (S, C), with nothing missing."""
        centred = features[:, : len(self.centre)] - self.centre
        values = _compressed(forward_filled(centred, lengths), self.limit)
        return _differenced(values, lengths, self.drifts) @ self.basis

    def signal(self, features: Array, lengths: Array) -> Signal:
        assert self.axes is not None
        own, given = np.split(features, [len(self.centre)], 1)
        return Signal(
            values=self(own, lengths),
            lengths=lengths,
            seen=~unseen(own),
            axes=self.axes,
            inputs=self.inputs.signal(given, lengths) if self.inputs else None,
        )


def forward_filled(values: Array, lengths: Array) -> Array:
    """Replace each NaN by the last value of its stretch before it, or by 0 if there is none."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    missing[lengths.cumsum() - lengths] = False
    last = np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))[:, None]))
    return np.nan_to_num(np.take_along_axis(values, last, 0))


def unseen(features: Array) -> Array:
    """Return (S,) true where a step has no feature. Mostly the first one tells."""
    lacking = np.isnan(features[:, 0])
    lacking[lacking] = np.isnan(features[lacking]).all(1)
    return np.asarray(lacking)


def seen_steps(features: Array) -> Array:
    """Return (S,) false in the stretches with no features that are too long to bridge."""
    seen = ~unseen(features)
    run = np.cumsum(np.diff(seen, prepend=seen[:1]))
    return seen | (np.bincount(run) <= LONGEST_BRIDGED)[run]


def changes(values: Array, lengths: Array) -> Array:
    """Return the change that led to each step, 0 at the first of a stretch."""
    result = np.diff(values, axis=0, prepend=values[:1])
    result[lengths.cumsum() - lengths] = 0
    return result


def _sample(values: Array) -> Array:
    return values[:: -(-len(values) // _MAX_MEASURED)].astype(float)


def _limit(values: Array) -> Array:
    usual = np.quantile(np.abs(_sample(values)), 1 - 2 * _TRIMMED, axis=0)
    return np.where(usual > 0, 2 * usual, np.finfo(np.float32).max).astype(np.float32)


def _compressed(values: Array, limit: Array | None) -> Array:
    """A knock on a sensor can be so large that all else in its channel would seem still."""
    if limit is None or not (far := np.abs(values) > limit).any():
        return values
    values, own = values.copy(), limit[far.nonzero()[1]]
    values[far] = np.sign(values[far]) * own * (1 + np.log(np.abs(values[far]) / own))
    return values


def _variances(values: Array) -> Array:
    """Winsorise, so that one spike does not silence its feature."""
    sample = _sample(values)
    trimmed = sample.clip(*np.quantile(sample, [_TRIMMED, 1 - _TRIMMED], axis=0)).var(0)
    # A feature that is constant but for rare events has only those to tell.
    return np.maximum(trimmed, sample.var(0) / 25)


def _autocorrelation(values: Array, at: Array) -> Array:
    """Return the greatest of each feature, or of its size, at lags of one and two steps.

    White noise holds no state, and many such features would drown the one that does.
    """
    now, most = values[at] - values[at].mean(0), np.full(values.shape[1], _MIN_AUTOCORRELATION)
    for lag in (1, 2):
        before = values[np.maximum(at - lag, 0)]
        for pair in ((now, before), (np.abs(now), np.abs(before))):
            one, other = ((part - part.mean(0)) / (part.std(0) + 1e-12) for part in pair)
            most = np.maximum(most, np.abs(np.mean(one * other, 0)))
    return most


def _differenced(values: Array, lengths: Array, drifts: Array) -> Array:
    return np.where(drifts, changes(values, lengths), values) if drifts.any() else values


def _drifts(values: Array, lengths: Array) -> Array:
    """Tell the features that wander, and never jump or rest, in most of the longest stretches."""
    longest, stops = np.argsort(-lengths, kind="stable")[:_VOTING_STRETCHES], lengths.cumsum()
    votes = [
        _wanders(values[stops[index] - lengths[index] : stops[index]])
        for index in longest
        if lengths[index] >= _SHORTEST_DRIFT
    ]
    return np.sum(votes or np.zeros((1, values.shape[1])), 0) > len(longest) / 2


def _wanders(values: Array) -> Array:
    length, long = len(values), len(values) // 16
    sums = np.r_[np.zeros((1, values.shape[1])), values.cumsum(0, float)]

    def changes_over(scale: int) -> Array:
        at = np.arange(scale, length - scale, max(1, scale // 4))
        return np.abs(sums[at + scale] - 2 * sums[at] + sums[at - scale]) / scale

    at = np.arange(0, length - 2 * long, max(1, long // 4))
    slow = ((sums[at + 2 * long] - sums[at]) / (2 * long)).var(0) > values.var(0) / 2
    brief, lengthy = changes_over(max(1, long // 16)), changes_over(long)
    # Between the ramps from one level to another, longer means only average more noise away.
    restless = np.median(lengthy, 0) > np.median(brief, 0)
    return slow & restless & (brief.max(0) < _ABRUPT * lengthy.max(0))
