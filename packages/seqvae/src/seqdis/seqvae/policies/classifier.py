"""The classifier: linear discriminant analysis at a few window widths, decoded by an HMM."""

from functools import partial
from itertools import groupby
from typing import Annotated, NamedTuple, Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.blocks import Blocks
from seqdis.seqvae.policies.hmm import forward_backward, switch_costs, viterbi
from seqdis.seqvae.policies.switching_regression import SwitchingRegression
from seqdis.seqvae.policies.windows import RESOLUTION, Features, Signal, by_step, hop_of

# The ridge is this share of the features' total variance, over the independent windows.
_RIDGE = 0.1
# The size of a change in level, log energy, shape, modes and slope that the ridge takes for equal.
_UNITS = (1.0, 3.0, 0.3, 1.0, 1.0)
# Added to every probability, so that no single window rules a policy out.
_MIN_PROBABILITY = 0.01
_INVERSE_TEMPERATURES = 2.0 ** np.arange(-6, 2)


class Labels(NamedTuple):
    """The likeliest path (S,), and each step's probabilities (S, K)."""

    path: Array
    probability: Array


@frozen(kw_only=True, eq=False)
class Discriminant:
    """Linear discriminant analysis of the features of windows of `width` steps."""

    width: Annotated[int, "width"]
    weights: Annotated[Array, "weights"]
    bias: Annotated[Array, "bias"]

    @classmethod
    def fit(cls, features: Features, labels: Array, width: int, windows: float) -> Self:
        """Take all classes for equally likely, and calibrate by temperature scaling.

        Args:
            labels: (N,) in which every class from 0 to the last occurs.
            windows: How many independent windows the rows amount to.
        """
        inputs, members = np.hstack(features), np.eye(labels.max() + 1, dtype=np.float32)[labels]
        members /= members.sum(0)
        inputs -= (centre := inputs.mean(0))
        means = members.T @ inputs
        residuals = inputs - means[labels]
        within = (residuals.T @ residuals).astype(float) / len(labels)
        units = np.square(_UNITS).repeat([part.shape[1] for part in features])
        ridge = _RIDGE * (within.diagonal() / units).sum() / windows * units + RESOLUTION**2
        weights = np.linalg.solve(within + np.diag(ridge), means.T).astype(np.float32)
        bias = -np.einsum("kd,dk->k", means, weights) / 2
        logits = inputs @ weights + bias
        losses = [np.vdot(members, _smoothed_nll(one * logits)) for one in _INVERSE_TEMPERATURES]
        factor = np.float32(_INVERSE_TEMPERATURES[np.argmin(losses)])
        return cls(width=width, weights=factor * weights, bias=factor * (bias - centre @ weights))

    def __call__(self, features: Features) -> Array:
        """Return (N, K) negative log probabilities."""
        return _smoothed_nll((self.weights.T @ np.hstack(features).T + self.bias[:, None]).T)


@frozen(kw_only=True, eq=False)
class Classifier:
    """A product of experts. Wide windows identify the policy, and narrow ones locate a change.

    Attributes:
        weights: (E,) the experts' exponents, which sum to 1. None makes them equal.
        transitions: Those whose modes the experts read.
        temperature: The steps that amount to one independent observation.
        switch: The nats that a change of policy costs.
        label_smoothing: The share of each step's probability that is spread over all policies.
    """

    experts: Annotated[tuple[Discriminant, ...], "experts"] = ()
    weights: Annotated[Array | None, "weights"] = None
    transitions: Annotated[tuple[SwitchingRegression, ...], "transitions"] = ()
    temperature: Annotated[float, "temperature"] = 1.0
    switch: Annotated[float, "switch"] = 0.0
    label_smoothing: Annotated[float, "label_smoothing"] = 0.0

    @property
    def policies(self) -> int:
        return len(self.experts[0].bias) if self.experts else 1

    @property
    def width(self) -> int:
        return max((expert.width for expert in self.experts), default=1)

    def costs(self, signal: Signal) -> Array:
        """Return (S, K) in nats. A step that was not seen costs nothing."""
        if self.transitions or signal.transitions:
            signal = evolve(signal, transitions=self.transitions)
        costs = np.zeros((len(signal.values), self.policies), np.float32, "F")
        equal = np.ones(len(self.experts)) / max(1, len(self.experts))
        exponents = (equal if self.weights is None else self.weights) / self.temperature
        weighted = zip(self.experts, exponents.tolist(), strict=True)
        for _, group in groupby(weighted, lambda pair: hop_of(pair[0].width)):
            same_hop = dict(group)
            blocks, own = signal.by_block(
                next(iter(same_hop)).width, partial(_summed_costs, same_hop, signal)
            )
            costs += by_step(own, blocks)
        costs[~signal.seen] = 0
        return np.ascontiguousarray(costs)

    def decode(self, costs: Array, lengths: Array) -> Labels:
        """Label stretches from their costs under some or all of the policies."""
        switch, smoothing = switch_costs(self.switch, lengths), np.float32(self.label_smoothing)
        posterior = (1 - smoothing) * forward_backward(costs, switch) + smoothing / costs.shape[1]
        return Labels(viterbi(costs, switch), posterior)

    def path(self, signal: Signal) -> Array:
        """Return only the likeliest path (S,)."""
        return np.asarray(viterbi(self.costs(signal), switch_costs(self.switch, signal.lengths)))

    def __call__(self, signal: Signal) -> Labels:
        return self.decode(self.costs(signal), signal.lengths)


def _summed_costs(experts: dict[Discriminant, float], signal: Signal, blocks: Blocks) -> Array:
    described = signal.features_by_width(blocks, [expert.width for expert in experts])
    # An expert is unreliable on a stretch that is shorter than its window, so it counts less.
    lengths = (blocks.high - blocks.low)[:, None].astype(np.float32)
    weights = (weight * np.minimum(lengths / one.width, 1) ** 2 for one, weight in experts.items())
    parts = zip(experts, described, weights, strict=True)
    return np.asarray(sum(one(own) * weight for one, own, weight in parts))


def _smoothed_nll(logits: Array) -> Array:
    """Return −log(softmax + `_MIN_PROBABILITY`) of logits (N, K)."""
    # NumPy is slow along a short last axis.
    odds = np.ascontiguousarray(logits.T)
    odds = np.exp(odds - odds.max(0))
    return np.asarray(-np.log(odds / odds.sum(0) + np.float32(_MIN_PROBABILITY)).T)
