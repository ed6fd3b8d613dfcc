"""Statistics of a path alone: how long its bouts last, and in what order they come."""

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.jit import njit

TINY = 1e-3
_SPANS = 8


@njit(cache=True)
def bout_edges(path: Array, joined: Array) -> Array:
    edges, count = np.empty(len(path) + 1, np.int64), 0
    for index in range(len(path)):
        edges[count] = index
        count += not joined[index] or path[index] != path[index - 1]
    edges[count] = len(path)
    return edges[: count + 1]


@njit(cache=True, inline="always")
def safe_log(value: float) -> float:
    return float(np.log(max(value, 0.0) + TINY))


@njit(cache=True)
def entropy_of(counts: Array) -> float:
    total, entropy = counts.sum(), 0.0
    for count in counts:
        entropy -= count / total * np.log(count / total) if count else 0.0
    return entropy


@njit(cache=True)
def margins(table: Array) -> tuple[Array, Array]:
    """Return the sums of its rows and of its columns. A sum along an axis is slow to compile."""
    rows, columns = np.zeros(table.shape[0]), np.zeros(table.shape[1])
    for row in range(len(rows)):
        for column in range(len(columns)):
            rows[row] += table[row, column]
            columns[column] += table[row, column]
    return rows, columns


@njit(cache=True, fastmath=True)
def durations(edges: Array, states: Array, joined: Array, lag: int) -> Array:
    """How long bouts last, how much that varies, and how often states recur."""
    count, length = states.max() + 1, edges[-1]
    sizes, bouts, sums, squares = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    weighted = brief = changes = 0.0
    for bout, state in enumerate(states):
        size = edges[bout + 1] - edges[bout]
        logarithm = np.log(size / lag)
        sizes[state] += size
        bouts[state] += 1
        sums[state] += logarithm
        squares[state] += logarithm**2
        weighted += logarithm * size / length
        brief += size < 2 * lag
        changes += joined[edges[bout]]
    means = sums / bouts
    # Two imagined bouts of ordinary variance keep a few bouts from looking regular.
    variance = (squares.sum() - (sums * means).sum() + 0.1) / (len(states) - count + 0.4)
    return np.array(
        [
            np.log(count),
            entropy_of(sizes),
            entropy_of(sizes) / np.log(count),
            np.log(sizes.min() / length),
            np.log(sizes.min() / lag),
            sizes.max() / length,
            np.log(len(states) / count),
            np.log(bouts.min()),
            (bouts == 1).sum() / count,
            sums.sum() / len(states),
            weighted,
            means.min(),
            means.std(),
            brief / len(states),
            safe_log(variance),
            safe_log(changes / (len(states) - changes)),
        ]
    )


@njit(cache=True, fastmath=True)
def ordering(path: Array, edges: Array, states: Array, joined: Array, recordings: Array) -> Array:
    """How fixed the order of states is, how far they cycle, and how they follow place and time."""
    count, length = states.max() + 1, len(path)
    moves, by_recording = np.zeros((count, count)), np.zeros((count, recordings.max() + 1))
    for bout, state in enumerate(states):
        by_recording[state, recordings[edges[bout]]] += edges[bout + 1] - edges[bout]
        if joined[edges[bout]]:
            moves[states[bout - 1], state] += 1
    sizes, recorded = margins(by_recording)
    shared = entropy_of(sizes) + entropy_of(recorded) - entropy_of(by_recording.ravel())
    onward = entropy_of(moves.ravel()) - entropy_of(margins(moves)[0])
    by_span = np.zeros((count, _SPANS))
    for step in range(length):
        by_span[path[step], step * _SPANS // length] += 1
    timed = entropy_of(sizes) + entropy_of(margins(by_span)[1]) - entropy_of(by_span.ravel())
    chance, asymmetry, cycle = 0.0, 0.0, length / len(states)
    for a in range(count):
        chance += (sizes[a] / length) ** 2
        for b in range(count):
            asymmetry += abs(moves[a, b] - moves[b, a])
    echoes = np.zeros(5)
    for index, factor in enumerate((0.5, 1.0, 2.0, float(count), 4.0 * count)):
        lag = int(factor * cycle + 0.5)
        if lag < length / 2:
            same = 0
            for step in range(length - lag):
                same += path[step] == path[step + lag]
            echoes[index] = max((same / (length - lag) - chance) / (1 - chance), -1.0)
    return np.array(
        [
            timed / entropy_of(sizes),
            shared / entropy_of(sizes),
            shared / (entropy_of(recorded) + 0.1),
            (onward + 0.1) / (np.log(count - 1) + 0.1),
            asymmetry / (2 * moves.ravel().sum() + 4),
            echoes[0],
            echoes[1],
            echoes[2],
            echoes[3],
            echoes[4],
        ]
    )
