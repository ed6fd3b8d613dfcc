"""An autoregressive HMM with random features: the next change, given the step and the inputs.

This is PDVAE's principle, that a policy is a rule from the situation to the action. The posterior
of its modes is one more kind of feature for the search and the classifier.
"""

from functools import cache
from typing import Annotated, Self

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.blocks import Blocks, golden_sequence
from seqdis.seqvae.policies.hmm import forward_backward, viterbi

# Random features: so many for each output and for each input, and so many at most.
_FOR_AN_OUTPUT, _FOR_AN_INPUT, _MAX_FEATURES = 8, 28, 64
# So many changes in a row share a mode, and a change of mode costs so many nats.
_BLOCK, _SWITCH = 8, 6.0
_MAX_BLOCKS, _RUN = 2048, 128
_MAX_MODES, _BLOCKS_IN_A_MODE = 14, 32
# The ridge on the random features falls round by round, so that linear laws part first.
_RIDGES, _LINEAR_RIDGE = np.geomspace(0.1, 1e-4, 10), 3e-5
# Errors have Student's distribution. They are never taken for less than this share of a change.
_DEGREES_OF_FREEDOM, _MIN_ERROR = 1.0, 0.1
# A mode must gain so many nats for each of its weights.
_PENALTY = 1.0
# A block of the search is measured at so many of its steps.
_MAX_PROBES = 16


@frozen(kw_only=True, eq=False)
class SwitchingRegression:
    """M modes that each predict c outputs, from those and U inputs, in means over `stride` steps.

    Attributes:
        scale: (2, c + U) the deviations of the channels, and of their changes.
        weights: (M, D + c, c) from the regressors and the change to the whitened error.
    """

    stride: Annotated[int, "stride"]
    scale: Annotated[Array, "scale"]
    weights: Annotated[Array, "weights"]

    @classmethod
    def fit(cls, sums: Array, outputs: int, blocks: Blocks, stride: int) -> Self | None:
        """Return None if one mode is enough.

        Args:
            sums: (S + 1, c + U) the cumulative sums of the outputs, and then of the inputs.
            blocks: Those to learn from, of `block_of(stride)` steps.
        """
        blocks = blocks.only(blocks.high - blocks.low >= 3 * stride)
        blocks = blocks.only(blocks.sample(_MAX_BLOCKS, _RUN * block_of(stride)))
        if (modes := min(_MAX_MODES, len(blocks.first) // _BLOCKS_IN_A_MODE)) < 2:
            return None
        means = _means(sums, blocks, np.arange(_BLOCK) / _BLOCK, stride)
        scale = np.stack([means[1].std(0), (means[2] - means[1]).std(0)]) + np.float32(1e-3)
        rows = _regressors(means, scale, outputs).astype(float)
        hidden = _random_weights(outputs, sums.shape[1] - outputs).shape[1]
        # The modes learn what one regression for all leaves, so the ridge shrinks towards that.
        pooled = np.eye(rows.shape[1])
        pooled[:, -outputs:] = _errors((rows.T @ rows)[None], outputs, hidden, _RIDGES[-1])[0]
        rows = (rows @ pooled).astype(np.float32).reshape(len(blocks.first), _BLOCK, -1)
        weights = _mixture(rows.mT @ rows, _SWITCH * blocks.joined, outputs, hidden, modes)
        weights = (pooled @ weights).astype(np.float32)
        return cls(stride=stride, scale=scale, weights=weights) if len(weights) > 1 else None

    def __call__(self, sums: Array, blocks: Blocks, hop: int) -> Array:
        """Return (N, M): the posterior of each block of `hop` steps, from its own changes."""
        modes, _, outputs = self.weights.shape
        count = min(hop // self.stride, _MAX_PROBES)
        # Evenly spaced steps would see only some phases of a rhythm, so each is jittered.
        places = (np.arange(count) + golden_sequence(count)) / count
        rows = _regressors(_means(sums, blocks, places, self.stride), self.scale, outputs)
        errors = self.weights.transpose(2, 0, 1).reshape(outputs * modes, -1) @ rows.T
        squares = _DEGREES_OF_FREEDOM + np.square(errors).reshape(outputs, modes, -1).sum(0)
        costs = np.log(squares).reshape(modes, -1, count).sum(2)
        odds = np.exp((costs.min(0) - costs) * (_DEGREES_OF_FREEDOM + outputs) / 2)
        return np.asarray((odds / odds.sum(0)).T)


def block_of(stride: int) -> int:
    return _BLOCK * stride


def _means(sums: Array, blocks: Blocks, places: Array, stride: int) -> Array:
    """Return (3, N · places, c + U): the last, the present and the next mean round each place.

    Each channel is contiguous, here and in the regressors, for NumPy is slow along a short axis.
    """
    low, high = blocks.low[:, None], blocks.high[:, None]
    at = blocks.first[:, None] + (places * blocks.sizes[:, None]).astype(int)
    at = np.minimum(np.maximum(at, low + 2 * stride), high - stride)
    edges = np.minimum(np.maximum(at + stride * np.arange(-2, 2)[:, None, None], low), high)
    totals = sums.T.take(edges.reshape(4, -1), 1).transpose(1, 2, 0)
    return (totals[1:] - totals[:-1]).astype(np.float32) / stride


def _regressors(means: Array, scale: Array, outputs: int) -> Array:
    """Return (n, D + c): a constant, random features, the situation, and last the change."""
    last, present, coming = means
    speed, change = (present - last) / scale[1], (coming - present) / scale[1]
    present, coming = present / scale[0], (coming / scale[0])[:, outputs:]
    state = np.hstack([np.ones_like(present[:, :1]), present, coming])
    hidden = np.maximum(_random_weights(outputs, coming.shape[1]).T @ state.T, 0).T
    situation = present, speed[:, :outputs], change[:, outputs:]
    return np.hstack([state[:, :1], hidden, *situation, change[:, :outputs]])


@cache
def _random_weights(outputs: int, inputs: int) -> Array:
    """Most units read few channels. The legacy generator's numbers never change."""
    random = np.random.RandomState(0)
    count = min(_FOR_AN_OUTPUT * outputs + _FOR_AN_INPUT * inputs, _MAX_FEATURES)
    weights = random.normal(size=(outputs + 2 * inputs, count))
    weights *= np.abs(weights)
    bias = random.uniform(-1.2, 1.2, (1, count))
    return np.r_[bias, weights / np.linalg.norm(weights, axis=0)].astype(np.float32)


def _errors(scatter: Array, outputs: int, hidden: int, ridge: float) -> Array:
    """Return (M, D + c, c): what maps a row to its error, by ridge regression on each scatter."""
    size = scatter.shape[1] - outputs
    penalty = np.full(size, _LINEAR_RIDGE)
    penalty[1 : 1 + hidden] = ridge
    gram = scatter[:, :size, :size] + (scatter[:, :1, :1] + size) * np.diag(penalty)
    weights = np.linalg.solve(gram, scatter[:, :size, size:])
    return np.concatenate([-weights, np.tile(np.eye(outputs), (len(scatter), 1, 1))], 1)


def _mixture(scatters: Array, switch: Array, outputs: int, hidden: int, modes: int) -> Array:
    """Fit by EM, and drop the least needed mode in turn. Return the best by penalised likelihood.

    Args:
        scatters: (N, D + c, D + c) of each block's rows.
        hidden: How many of the D regressors are random features.
    """
    count, size, _ = scatters.shape
    scatters, power = scatters.reshape(count, -1), _DEGREES_OF_FREEDOM + outputs

    def maximised(shares: Array, ridge: float = _RIDGES[-1]) -> tuple[Array, Array, Array]:
        """Return the weights, and each block's cost and Student's weight under each mode."""
        scatter = (shares.T @ scatters).reshape(-1, size, size).astype(float)
        errors = _errors(scatter, outputs, hidden, ridge)
        covariance = (errors.mT @ scatter @ errors).sum(0) / scatter[:, 0, 0].sum()
        # Rounding can leave a variance below 0 where a channel is all but constant.
        variances, axes = np.linalg.eigh(covariance)
        variances = np.maximum(variances, 0) + _MIN_ERROR**2
        weights = errors @ (axes / np.sqrt(variances))
        forms = (weights @ weights.mT / _BLOCK).reshape(len(weights), -1).astype(np.float32)
        squares = _DEGREES_OF_FREEDOM + np.maximum(scatters @ forms.T, 0)
        costs = power * np.log(squares) + np.float32(np.log(variances).sum())
        return weights, _BLOCK / 2 * costs, power / squares

    def total(costs: Array) -> float:
        path = viterbi(np.ascontiguousarray(costs), switch)
        return float(costs[np.arange(count), path].sum() + (np.diff(path) != 0) @ switch[1:])

    first = np.random.RandomState(0).randint(modes, size=count)[np.arange(count) // _BLOCK]
    shares, fits = np.eye(modes, dtype=np.float32)[first], []
    for ridge in _RIDGES:
        weights, costs, robust = maximised(shares, ridge)
        shares = forward_backward(costs, switch) * robust
    while True:
        fits.append((total(costs) + _PENALTY * weights.size, weights))
        if len(weights) == 1:
            return min(fits, key=lambda fit: fit[0])[1]
        dropped = np.argmin([total(np.delete(costs, one, 1)) for one in range(len(weights))])
        costs, robust = np.delete(costs, dropped, 1), np.delete(robust, dropped, 1)
        for _ in range(2):
            weights, costs, robust = maximised(forward_backward(costs, switch) * robust)
