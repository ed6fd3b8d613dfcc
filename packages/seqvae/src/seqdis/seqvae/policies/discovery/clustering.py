"""Viterbi training of a sticky HMM with one shared covariance, merging its states down to two."""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.hmm import viterbi
from seqdis.seqvae.policies.jit import njit

# This share of the total variance within states is added to the variance along every axis.
_SHRINKAGE = 0.03
_FIRST_ROUNDS = 3
# From one path to the next, one state in so many is merged away.
_THINNING = 6


def bisecting_partition(points: Array, count: int) -> Array:
    """Split the widest cluster across its principal axis until there are `count`.

    Unlike a random start, this hardly changes when a few points do.
    """
    labels, spreads = np.zeros(len(points), np.int64), np.zeros(count)
    for label in range(1, count):
        widest = int(spreads.argmax())
        own = np.flatnonzero(labels == widest)
        members = _centred(points, own)
        side = members @ np.linalg.eigh(members.T @ members)[1][:, -1] > 0
        labels[own[side]] = label
        spreads[[widest, label]] = _spreads(members, side.astype(np.int64))
    return labels


@njit(cache=True, fastmath=True)
def _centred(points: Array, own: Array) -> Array:
    members = points[own]
    total = class_sums(members, np.zeros(len(own), np.int64), 1)[1][0]
    for index in range(len(own)):
        for axis in range(len(total)):
            members[index, axis] -= total[axis] / len(own)
    return members


@njit(cache=True, fastmath=True)
def _spreads(members: Array, side: Array) -> tuple[float, float]:
    """Return the sum of squares of the points on each side, 0 or 1."""
    sizes, sums = class_sums(members, side, 2)
    spreads = np.zeros(2)
    for index in range(len(side)):
        for axis in range(members.shape[1]):
            mean = sums[side[index], axis] / sizes[side[index]]
            spreads[side[index]] += (members[index, axis] - mean) ** 2
    return (spreads[0], spreads[1]) if sizes.min() else (0.0, -1.0)


@njit(cache=True, fastmath=True)
def class_sums(points: Array, labels: Array, count: int) -> tuple[Array, Array]:
    """Return the number (K,) and the sum (K, d) of the points with each label."""
    sizes, sums = np.zeros(count), np.zeros((count, points.shape[1]))
    for index in range(len(points)):
        sizes[labels[index]] += 1
        for axis in range(points.shape[1]):
            sums[labels[index], axis] += points[index, axis]
    return sizes, sums


@njit(cache=True, fastmath=True)
def fit_gaussians(points: Array, scatter: Array, labels: Array) -> tuple[Array, Array, Array]:
    """Close the gaps in `labels`, and return the states' sizes, means, and means times precision.

    The precision is scaled so that a point's mean squared distance from its state is 1.

    Args:
        scatter: (d, d) the sum of the points' outer products.
    """
    sizes, sums = class_sums(points, labels, labels.max() + 1)
    numbers = np.cumsum(sizes > 0) - 1
    for index in range(len(labels)):
        labels[index] = numbers[labels[index]]
    sums, sizes = sums[sizes > 0], sizes[sizes > 0]
    means = sums / sizes.reshape(-1, 1)
    within = scatter - np.dot(sums.T, means)
    ridge = _SHRINKAGE * (np.trace(within) + 1e-4 * np.trace(scatter) + 1e-9)
    precision = np.linalg.inv(within + ridge * np.eye(len(within)))
    distance = len(within) - 0.999 * ridge * np.trace(precision)
    return sizes, means, np.dot(means, precision) * (len(points) / distance)


def agglomerate(points: Array, switch: Array, labels: Array, wanted: int | None) -> list[Array]:
    """Return paths (N,) with ever fewer states, on the way from `labels` down to two.

    Args:
        switch: (N,) the cost of a change of state into each point, in mean squared distances.
        wanted: A number of states that is not to be skipped.
    """
    scatter, labels, paths = (points.T @ points).astype(float), labels.copy(), []
    sizes, means, duals = fit_gaussians(points, scatter, labels)
    rounds = _FIRST_ROUNDS
    while True:
        for _ in range(rounds):
            costs = points @ (-2 * duals.T).astype(np.float32)
            costs += (means * duals).sum(1, dtype=np.float32)
            labels = viterbi(costs, switch)
            sizes, means, duals = fit_gaussians(points, scatter, labels)
        if len(sizes) > 1:
            paths.append(labels.astype(np.uint8))
        if len(sizes) <= 2:
            return paths
        rounds = 1
        for _ in range(max(1, len(sizes) // _THINNING)):
            _merge_nearest(labels, switch, sizes, means @ duals.T)
            sizes, means, duals = fit_gaussians(points, scatter, labels)
            if len(sizes) == wanted:
                break


@njit(cache=True, fastmath=True)
def _merge_nearest(labels: Array, switch: Array, sizes: Array, gram: Array) -> None:
    """Ward's criterion, less the cost of the changes between the two states."""
    changes = np.zeros_like(gram)
    for index in range(1, len(labels)):
        changes[labels[index - 1], labels[index]] += switch[index]
    least, kept, dropped = 1e300, 0, 1
    for a in range(len(sizes)):
        for b in range(a):
            ward = (gram[a, a] + gram[b, b] - 2 * gram[a, b]) / (1 / sizes[a] + 1 / sizes[b])
            loss = ward - changes[a, b] - changes[b, a]
            if loss < least:
                least, kept, dropped = loss, b, a
    for index in range(len(labels)):
        labels[index] = kept if labels[index] == dropped else labels[index]
