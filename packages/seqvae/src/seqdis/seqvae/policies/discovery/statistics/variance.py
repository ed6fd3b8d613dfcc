"""Statistics of a path in an embedding: the separation of its states, and their variance."""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.clustering import fit_gaussians
from seqdis.seqvae.policies.discovery.statistics.bouts import safe_log
from seqdis.seqvae.policies.jit import njit


def cumulative(points: Array, lag: int) -> tuple[Array, Array, Array]:
    """Return cumulative sums: of the points, their squares, and their squared changes by `lag`."""
    changes = np.zeros(len(points))
    changes[: max(0, len(points) - lag)] = np.square(points[lag:] - points[:-lag]).sum(1)
    sums = np.r_[np.zeros((1, points.shape[1])), points.cumsum(0, float)]
    return sums, np.r_[0, np.square(points).sum(1).cumsum(0, float)], np.r_[0, changes.cumsum()]


@njit(cache=True, fastmath=True)
def separation(points: Array, scatter: Array, path: Array, edges: Array) -> Array:
    """How far each state lies from its nearest, and how many points and bouts lie between."""
    sizes, means, duals = fit_gaussians(points, scatter, path)
    count, gram = len(sizes), np.dot(means, duals.T)
    rival, distance, ward = np.zeros(count, np.int64), np.full(count, 1e300), 1e300
    for a in range(count):
        for b in range(count):
            # Where two states share a mean, rounding can make this negative.
            squared = max(gram[a, a] + gram[b, b] - 2 * gram[a, b], 1e-9)
            if a != b:
                ward = min(ward, squared / (1 / sizes[a] + 1 / sizes[b]))
                if squared < distance[a]:
                    rival[a], distance[a] = b, squared
    axes = (duals[rival] - duals).astype(np.float32)
    spread, between, beyond = np.zeros(count), np.zeros(count), 0.0
    bouts, bout_spread, bouts_between = np.zeros(count), np.zeros(count), np.zeros(count)
    for bout in range(len(edges) - 1):
        state, size, total = path[edges[bout]], edges[bout + 1] - edges[bout], 0.0
        for index in range(edges[bout], edges[bout + 1]):
            along = np.float32(0)
            for axis in range(points.shape[1]):
                along += points[index, axis] * axes[state, axis]
            # From 0 at the state's mean to 1 at its rival's.
            place = (along - gram[state, rival[state]] + gram[state, state]) / distance[state]
            spread[state] += place * place
            between[state] += 0.35 < place < 0.65
            beyond, total = beyond + (place > 0.5), total + place
        bouts[state] += 1
        bout_spread[state] += total * total / size
        bouts_between[state] += size * (total > 0.25 * size)
    # Few bouts cannot show a gap, so each state has one more at the spread of a mere slice.
    bout_spread = (bout_spread / sizes * bouts + 0.08) / bouts
    by_bout = (
        -safe_log((bout_spread + bout_spread[rival]).max()),
        safe_log((bouts_between / sizes).max()),
        safe_log(bouts_between.sum() / len(points)),
    )
    least, mean, most, usual = 1e300, 0.0, 0.0, 0.0
    for a in range(count):
        b = rival[a]
        apart = -safe_log(spread[a] / sizes[a] + spread[b] / sizes[b])
        least, mean = min(least, apart), mean + apart * sizes[a] / len(points)
        most, usual = max(most, between[a] / sizes[a]), usual + between[a] / len(points)
    shares = safe_log(most), safe_log(usual), safe_log(beyond / len(points))
    return np.array(
        [least, mean, *shares, safe_log(ward / len(points)), safe_log(distance.min()), *by_bout]
    )


@njit(cache=True, fastmath=True)
def variances(
    edges: Array,
    states: Array,
    joined: Array,
    lag: int,
    sums: Array,
    squares: Array,
    changes: Array,
) -> Array:
    """An analysis of variance: between states, between bouts, between their halves, and noise."""
    count, dims, length = states.max() + 1, sums.shape[1], edges[-1]
    sizes, means = np.zeros(count), np.zeros((count, dims))
    bouts = halves = noise = pairs = 0.0
    for bout, state in enumerate(states):
        first, stop = edges[bout], edges[bout + 1]
        middle = (first + stop) // 2
        sizes[state] += stop - first
        whole = drift = 0.0
        for axis in range(dims):
            early, late = (
                sums[middle, axis] - sums[first, axis],
                sums[stop, axis] - sums[middle, axis],
            )
            means[state, axis] += early + late
            whole += (early + late) ** 2
            drift += (early / max(1, middle - first) - late / (stop - middle)) ** 2
        bouts += whole / (stop - first)
        halves += drift * (middle - first) / 2
        if stop - first > lag:
            noise, pairs = noise + changes[stop - lag] - changes[first], pairs + stop - first - lag
    between = 0.0
    for state in range(count):
        for axis in range(dims):
            means[state, axis] /= sizes[state]
            between += sizes[state] * means[state, axis] ** 2
    nearest = 1e300
    for a in range(count):
        for b in range(a):
            squared = 0.0
            for axis in range(dims):
                squared += (means[a, axis] - means[b, axis]) ** 2
            nearest = min(nearest, squared)
    jumps = along = apart = crossings = 0.0
    for bout in range(1, len(states)):
        at = edges[bout]
        if joined[at]:
            before, after = (
                max(at - lag // 2 - 1, edges[bout - 1]),
                min(at + lag // 2, edges[bout + 1] - 1),
            )
            crossings += 1
            for axis in range(dims):
                jump = (
                    sums[after + 1, axis]
                    - sums[after, axis]
                    - sums[before + 1, axis]
                    + sums[before, axis]
                )
                step = means[states[bout], axis] - means[states[bout - 1], axis]
                jumps, along, apart = jumps + jump * jump, along + jump * step, apart + step * step
    total = squares[-1] + 1e-9
    within = max(total - between, 0.0) + 1e-4 * total
    noise = noise / (2 * pairs) * length + 1e-4 * total if pairs else within
    return np.array(
        [
            safe_log(within / total),
            safe_log(noise / within),
            between / total,
            safe_log((bouts - between) / within),
            safe_log(halves / within),
            safe_log(halves / (between + 1e-4 * total)),
            safe_log(jumps / (2 * crossings) * length / noise) if crossings else 0.0,
            min(along / (apart + 1e-9), 2.0) if crossings else 1.0,
            safe_log(nearest * length / within),
        ]
    )
