"""Statistics of a path on nearest-neighbour graphs: how far neighbours share a state."""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.statistics.bouts import TINY, margins, safe_log
from seqdis.seqvae.policies.jit import njit

# Places run up to this, as whole numbers, which add up several times as fast as floats.
_PLACES = 1024


@njit(cache=True, fastmath=True)
def purity(path: Array, edges: Array, source: Array, target: Array) -> Array:
    """How far nearest neighbours share a state, and within it a bout or a place in their bouts."""
    count, bouts = path.max() + 1, len(edges) - 1
    bout, place = np.empty(len(path), np.int32), np.empty(len(path), np.int32)
    sizes, squared = np.zeros(count), np.zeros(count)
    for number in range(bouts):
        first, size = edges[number], edges[number + 1] - edges[number]
        sizes[path[first]] += size
        squared[path[first]] += size * size
        for index in range(size):
            bout[first + index], place[first + index] = number, (index + 0.5) * _PLACES / size
    counts, pairs, apart = np.zeros((count, count)), np.zeros(3, np.int32), np.zeros(3, np.int32)
    for index, one in enumerate(source):
        other = target[index]
        counts[path[one], path[other]] += 1
        # In the same bout, in another of its state, or in another state.
        kind = np.uint8((bout[one] != bout[other]) + (path[one] != path[other]))
        pairs[kind] += 1
        apart[kind] += abs(place[one] - place[other])
    table = counts / target.size
    sent, received = margins(table + 1e-9 / count)
    score = chance = expected = leak = stays = 0.0
    least = 1.0
    for a in range(count):
        stay, likely = table[a, a] / sent[a], min(received[a], 1 - 1e-6)
        score += sent[a] * _gain(table[a, a] * target.size, sent[a] * target.size, likely)
        chance, stays = chance + sent[a] * received[a], stays + table[a, a]
        expected += table[a, a] * squared[a] / sizes[a] ** 2
        least = min(least, (stay - likely) / (1 - likely))
        for b in range(a):
            across = (table[a, b] + table[b, a]) / (sent[a] * received[b] + sent[b] * received[a])
            inside = (table[a, a] + table[b, b]) / (sent[a] * received[a] + sent[b] * received[b])
            leak = max(leak, across / (inside + TINY))
    return np.array(
        [
            safe_log((1 - stays) / (1 - chance + 1e-9)),
            safe_log(score),
            max(least, -1.0),
            safe_log(min(leak, 2.0)),
            safe_log((pairs[0] + 1) / (expected * target.size + 1)),
            (pairs[0] - 3 * apart[0] / _PLACES) / (pairs[0] + 30),
            (pairs[1] - 3 * apart[1] / _PLACES) / (pairs[1] + 30),
        ]
    )


@njit(cache=True, inline="always")
def _gain(stays: float, sent: float, chance: float) -> float:
    """Return the binomial log likelihood ratio for each edge, if more stay than by chance."""
    stay, chance = (stays + 0.5) / (sent + 1), min(max(chance, 1e-6), 1 - 1e-6)
    gain = stay * np.log(stay / chance) + (1 - stay) * np.log((1 - stay) / (1 - chance))
    return float(gain * (stay > chance))
