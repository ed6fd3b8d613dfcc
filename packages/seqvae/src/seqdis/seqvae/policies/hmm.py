"""Inference in a hidden Markov model in which every change of state costs the same.

`switch` (N,) is the cost in nats of a change into each step, and 0 where a stretch begins.
"""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.jit import njit

# A posterior multiplies the chances of two changes, and a double must hold that.
_MAX_NATS = 300.0
# Python gets through so many costs in a quarter of the time that numba takes to start.
_INTERPRETED = 2**15


def switch_costs(cost: float, lengths: Array) -> Array:
    """Return `switch` for stretches that stand end to end."""
    switch = np.full(lengths.sum(), float(cost))
    switch[lengths.cumsum() - lengths] = 0
    return switch


@njit(cache=True, fastmath=True, interpreted=_INTERPRETED)
def viterbi(costs: Array, switch: Array) -> Array:
    """Return the cheapest path (N,) through costs (N, K)."""
    length, count = costs.shape
    totals, path = np.zeros(count), np.empty(length, np.int64)
    entered, least = np.empty((length, count), np.bool_), 0.0
    for step in range(length):
        ceiling, least, leader = least + switch[step], 1e300, 0
        for state in range(count):
            entered[step, state] = totals[state] > ceiling
            totals[state] = min(totals[state], ceiling) + costs[step, state]
        for state in range(count):
            if totals[state] < least:
                least, leader = totals[state], state
        path[step] = leader
    for step in range(length - 2, -1, -1):
        if not entered[step + 1, path[step + 1]]:
            path[step] = path[step + 1]
    return path


def forward_backward(costs: Array, switch: Array) -> Array:
    """Return each step's posterior (N, K), for costs (N, K)."""
    # NumPy is slow along a short last axis.
    evidence = np.subtract(costs.T.copy().min(0)[:, None], costs, dtype=float, order="C")
    np.exp(evidence.clip(-_MAX_NATS, out=evidence), out=evidence)
    return np.asarray(_posterior(evidence, np.exp(-np.minimum(switch, _MAX_NATS))))


@njit(cache=True, fastmath=True, interpreted=_INTERPRETED)
def _posterior(evidence: Array, change: Array) -> Array:
    length, count = evidence.shape
    ahead, posterior = np.empty((length, count)), np.empty((length, count), np.float32)
    message = np.full(count, 1 / count)
    for step in range(length):
        total = 0.0
        for state in range(count):
            message[state] = change[step] + (1 - change[step]) * message[state]
            message[state] *= evidence[step, state]
            total += message[state]
        for state in range(count):
            ahead[step, state] = message[state] = message[state] / total
    message[:] = 1
    for step in range(length - 1, -1, -1):
        joint, total = 0.0, 0.0
        for state in range(count):
            joint += ahead[step, state] * message[state]
            total += evidence[step, state] * message[state]
        for state in range(count):
            posterior[step, state] = ahead[step, state] * message[state] / joint
            share = evidence[step, state] * message[state] / total
            message[state] = change[step] + (1 - change[step]) * share
    return posterior
