"""The statistics of candidate segmentations, from which they are ranked. None has a unit.

A change here needs the ranker trained again: see `benchmarks/train_ranker.py`.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numba import njit

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.discovery.agreement import agreement_across
from seqdis.seqvae.policies.discovery.clustering import fit_gaussians
from seqdis.seqvae.policies.discovery.neighbours import Edges
from seqdis.seqvae.policies.discovery.search import FEATURE_SETS, Dendrogram, Scale, lag_of
from seqdis.seqvae.policies.windows import hop_of

# Every candidate is measured in its own embedding, and in these.
_SHARED_SETS = FEATURE_SETS[:4]
_WINDOWS_IN_A_BOUT = 8
_TINY = 1e-3


def candidate_statistics(scales: Sequence[Scale], channels: int) -> Array:
    """Return a row for each path, in the order of the scales and their dendrograms."""
    proposing = [scale for scale in scales if scale.dendrograms]
    rows = [_of_scale(scale, scales, channels) for scale in proposing]
    return np.c_[np.concatenate(rows), agreement_across(proposing)].astype(np.float32)


def _of_scale(scale: Scale, scales: Sequence[Scale], channels: int) -> Array:
    joined, lag = scale.blocks.joined, lag_of(scale.width)
    prepared = {name: _prepared(own.points, lag) for name, own in scale.embeddings.items()}
    own_edges = [own.between(scale.blocks) for own in scale.links.values()]
    graphs, middles = _graphs(scale, scales), (scale.blocks.first + scale.blocks.stop) // 2
    coarser = [one for one in scales if one.width >= scale.width]

    @cache
    def at_scale(index: int) -> tuple[int, Array, Array, Array]:
        other = coarser[index]
        points = other.embeddings["all"].points[other.blocks.at(middles)]
        own = lag_of(other.width) * hop_of(other.width) // hop_of(scale.width)
        return own, *_prepared(points - points.mean(0), own)

    steps = (scale.blocks.stop - scale.blocks.first).sum()
    sizes = scale.width, len(joined), steps / scale.coverage, channels
    general = [*np.log(sizes), np.log(scale.coverage), np.log(scale.recordings.max() + 1)]
    general.append(np.log(len(joined) / np.count_nonzero(~joined)))

    def of_path(path: Array, name: str, scatter: Array) -> Array:
        path = path.astype(np.int64)
        edges = _bout_edges(path, joined)
        states = path[edges[:-1]]
        # The same segmentation should look the same from any scale, so its bouts choose one too.
        bout = np.square(np.diff(edges)).sum() / len(path) * hop_of(scale.width)
        fitting = sum(one.width * _WINDOWS_IN_A_BOUT <= bout for one in coarser[1:])
        return np.concatenate(
            [
                _separation(scale.embeddings[name].points, scatter, path, edges),
                _purity_at_any_length(path, *graphs),
                _variances(edges, states, joined, *at_scale(fitting)),
                *(
                    _variances(edges, states, joined, lag, *prepared[one])
                    for one in (name, *_SHARED_SETS)
                ),
                *(_purity(path, edges, *own) for own in own_edges),
                _durations(edges, states, joined, lag),
                _order(path, edges, states, joined, scale.recordings),
                np.log([bout / scale.width, bout / coarser[fitting].width]),
            ]
        )

    def of_dendrogram(tree: Dendrogram) -> Array:
        name = tree.feature_set
        points = scale.embeddings[name].points
        scatter = (points.T @ points).astype(float)
        rows = np.stack([of_path(path, name, scatter) for path in tree.paths])
        context = [*general, np.log(tree.switch_cost), *(name == one for one in FEATURE_SETS)]
        for one in name, *_SHARED_SETS:
            own = scale.embeddings[one].autocorrelation
            context += [np.log(1.01 - own[0]), np.log(np.square(own).sum() + _TINY)]
        # An elbow shows in the step to one state more, and to one less.
        padded = np.r_[rows[:1], rows, rows[-1:]][:, _ELBOWS]
        elbows = padded[:-2] - padded[1:-1], padded[2:] - padded[1:-1]
        return np.hstack([rows, *elbows, np.tile(context, (len(rows), 1))])

    return np.concatenate([*map(of_dendrogram, scale.dendrograms)])


# The columns of the least separation, Ward's cost and the bouts' separation; the graphs' score,
# worst leak and locality; and the variance within states, at the bouts' scale and at the own.
_ELBOWS = [0, 5, 7, 8, 10, 12, 15, 18, 27, 28, 30]


def _graphs(scale: Scale, scales: Sequence[Scale]) -> tuple[Array, Array, Array, Array]:
    """Return the edges between a scale's blocks for every length of subsequence, end to end.

    They come as sources, targets, where each graph's edges start, and its independent subsequences.
    """
    found: dict[int, Edges] = {}
    for other in sorted(scales, key=lambda one: abs(np.log(one.coverage / scale.coverage))):
        for length in other.links.keys() - found.keys():
            edges = other.links[length].between(scale.blocks)
            if 4 * len(edges.source) >= len(other.links[length].source):
                found[length] = edges
    sizes, steps = (
        [len(own.source) for own in found.values()],
        (scale.blocks.stop - scale.blocks.first).sum(),
    )
    source, target = (
        np.concatenate(ends).astype(np.uint16) for ends in zip(*found.values(), strict=True)
    )
    return source, target, np.cumsum([0, *sizes]), np.minimum(sizes, steps / np.array([*found]))


def _prepared(points: Array, lag: int) -> tuple[Array, Array, Array]:
    """Return cumulative sums: of the points, their squares, and their squared changes by `lag`."""
    changes = np.zeros(len(points))
    changes[: max(0, len(points) - lag)] = np.square(points[lag:] - points[:-lag]).sum(1)
    sums = np.r_[np.zeros((1, points.shape[1])), points.cumsum(0, float)]
    return sums, np.r_[0, np.square(points).sum(1).cumsum(0, float)], np.r_[0, changes.cumsum()]


@njit(cache=True)
def _bout_edges(path: Array, joined: Array) -> Array:
    edges, count = np.empty(len(path) + 1, np.int64), 0
    for index in range(len(path)):
        edges[count] = index
        count += not joined[index] or path[index] != path[index - 1]
    edges[count] = len(path)
    return edges[: count + 1]


@njit(cache=True, inline="always")
def _log(value: float) -> float:
    return float(np.log(max(value, 0.0) + _TINY))


@njit(cache=True)
def _entropy(counts: Array) -> float:
    total, entropy = counts.sum(), 0.0
    for count in counts.ravel():
        entropy -= count / total * np.log(count / total) if count else 0.0
    return entropy


@njit(cache=True, fastmath=True)
def _separation(points: Array, scatter: Array, path: Array, edges: Array) -> Array:
    """How far each state lies from its nearest, and how many points and bouts lie between the two."""
    sizes, means, duals = fit_gaussians(points, scatter, path)
    count, gram = len(sizes), np.dot(means, duals.T)
    rival, distance, ward = np.zeros(count, np.int64), np.full(count, 1e300), 1e300
    for a in range(count):
        for b in range(count):
            squared = gram[a, a] + gram[b, b] - 2 * gram[a, b] + 1e-9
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
        -_log((bout_spread + bout_spread[rival]).max()),
        _log((bouts_between / sizes).max()),
        _log(bouts_between.sum() / len(points)),
    )
    least, mean, most, usual = 1e300, 0.0, 0.0, 0.0
    for a in range(count):
        b = rival[a]
        apart = -_log(spread[a] / sizes[a] + spread[b] / sizes[b])
        least, mean = min(least, apart), mean + apart * sizes[a] / len(points)
        most, usual = max(most, between[a] / sizes[a]), usual + between[a] / len(points)
    shares = _log(most), _log(usual), _log(beyond / len(points))
    return np.array(
        [least, mean, *shares, _log(ward / len(points)), _log(distance.min()), *by_bout]
    )


@njit(cache=True, fastmath=True)
def _variances(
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
            _log(within / total),
            _log(noise / within),
            between / total,
            _log((bouts - between) / within),
            _log(halves / within),
            _log(halves / (between + 1e-4 * total)),
            _log(jumps / (2 * crossings) * length / noise) if crossings else 0.0,
            min(along / (apart + 1e-9), 2.0) if crossings else 1.0,
            _log(nearest * length / within),
        ]
    )


@njit(cache=True, fastmath=True)
def _purity(path: Array, edges: Array, source: Array, target: Array) -> Array:
    """How far nearest neighbours share a state, and within it a bout or a place in their bouts."""
    count, bouts = path.max() + 1, len(edges) - 1
    bout, place = np.empty(len(path), np.int64), np.empty(len(path), np.float32)
    sizes, squared = np.zeros(count), np.zeros(count)
    for number in range(bouts):
        first, size = edges[number], edges[number + 1] - edges[number]
        sizes[path[first]] += size
        squared[path[first]] += size * size
        for index in range(size):
            bout[first + index], place[first + index] = number, (index + 0.5) / size
    table, pairs, near = np.zeros((count, count)), np.zeros(2), np.zeros(2)
    for index, one in enumerate(source):
        other = target[index]
        table[path[one], path[other]] += 1
        if path[one] == path[other]:
            elsewhere = int(bout[one] != bout[other])
            pairs[elsewhere] += 1
            near[elsewhere] += 1 - 3 * abs(place[one] - place[other])
    table /= target.size
    sent, received = table.sum(1) + 1e-9, table.sum(0) + 1e-9
    score = chance = expected = leak = 0.0
    least = 1.0
    for a in range(count):
        stay, likely = table[a, a] / sent[a], min(received[a], 1 - 1e-6)
        score += sent[a] * _gain(table[a, a] * target.size, sent[a] * target.size, likely)
        chance += sent[a] * received[a]
        expected += table[a, a] * squared[a] / sizes[a] ** 2
        least = min(least, (stay - likely) / (1 - likely))
        for b in range(a):
            across = (table[a, b] + table[b, a]) / (sent[a] * received[b] + sent[b] * received[a])
            inside = (table[a, a] + table[b, b]) / (sent[a] * received[a] + sent[b] * received[b])
            leak = max(leak, across / (inside + _TINY))
    return np.array(
        [
            _log((1 - np.trace(table)) / (1 - chance + 1e-9)),
            _log(score),
            max(least, -1.0),
            _log(min(leak, 2.0)),
            _log((pairs[0] + 1) / (expected * target.size + 1)),
            near[0] / (pairs[0] + 30),
            near[1] / (pairs[1] + 30),
        ]
    )


@njit(cache=True, fastmath=True)
def _purity_at_any_length(
    path: Array, source: Array, target: Array, starts: Array, independent: Array
) -> Array:
    """Judge each pair of states, and each state's unity, by the graph that tells most of it."""
    count = path.max() + 1
    sizes, place = np.zeros(count), np.empty(len(path), np.float32)
    for index, state in enumerate(path):
        place[index] = sizes[state]
        sizes[state] += 1
    for index, state in enumerate(path):
        place[index] /= sizes[state]
    leaks, evidence = np.full((count, count), 2.0), np.zeros((count, count))
    most = total = strongest = local = widest = 0.0
    for graph in range(len(independent)):
        table, near = np.zeros((count, count)), np.zeros(count)
        for edge in range(starts[graph], starts[graph + 1]):
            a, b = path[source[edge]], path[target[edge]]
            table[a, b] += 1
            near[a] += (a == b) * (1 - 3 * abs(place[source[edge]] - place[target[edge]]))
        edges = starts[graph + 1] - starts[graph]
        sent, received, score = table.sum(1), table.sum(0), 0.0
        for a in range(count):
            score += sent[a] / edges * _gain(table[a, a], sent[a], received[a] / edges)
            locality = near[a] / (table[a, a] + 30)
            widest = max(widest, locality * np.sqrt(sent[a] / edges * independent[graph]))
            for b in range(a):
                inside, across = table[a, a] + table[b, b], table[a, b] + table[b, a]
                own, theirs = table[a, a] + table[a, b], table[b, b] + table[b, a]
                share = (received[a] + 1) / (received[a] + received[b] + 2)
                chance = (own * (1 - share) + theirs * share + 1) / (inside + across + 2)
                leaks[a, b] = min(leaks[a, b], (across + 1) / (inside + across + 2) / chance)
                gain = own * _gain(table[a, a], own, share) + theirs * _gain(
                    table[b, b], theirs, 1 - share
                )
                evidence[a, b] = max(evidence[a, b], gain / edges * independent[graph])
        most, total = max(most, score), total + score / len(independent)
        strongest, local = (
            max(strongest, score * independent[graph]),
            max(local, near.sum() / edges),
        )
    worst, weakest = 0.0, 1e300
    for a in range(count):
        for b in range(a):
            worst, weakest = max(worst, leaks[a, b]), min(weakest, evidence[a, b])
    entropy = _entropy(sizes)
    return np.array(
        [
            _log(most),
            _log(total),
            _log(worst),
            _log(weakest),
            _log(strongest),
            local,
            _log(widest + 0.3),
            _log(1 - most / entropy),
        ]
    )


@njit(cache=True, inline="always")
def _gain(stays: float, sent: float, chance: float) -> float:
    """Return the binomial log likelihood ratio for each edge, if more stay than by chance."""
    stay, chance = (stays + 0.5) / (sent + 1), min(max(chance, 1e-6), 1 - 1e-6)
    gain = stay * np.log(stay / chance) + (1 - stay) * np.log((1 - stay) / (1 - chance))
    return float(gain * (stay > chance))


@njit(cache=True, fastmath=True)
def _durations(edges: Array, states: Array, joined: Array, lag: int) -> Array:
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
            _entropy(sizes),
            _entropy(sizes) / np.log(count),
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
            _log(variance),
            _log(changes / (len(states) - changes)),
        ]
    )


@njit(cache=True, fastmath=True)
def _order(path: Array, edges: Array, states: Array, joined: Array, recordings: Array) -> Array:
    """How fixed the order of states is, how far they cycle, and how they follow the recording."""
    count, length = states.max() + 1, len(path)
    moves, by_recording = np.zeros((count, count)), np.zeros((count, recordings.max() + 1))
    for bout, state in enumerate(states):
        by_recording[state, recordings[edges[bout]]] += edges[bout + 1] - edges[bout]
        if joined[edges[bout]]:
            moves[states[bout - 1], state] += 1
    shares = by_recording.sum(1) / length
    shared = _entropy(shares) + _entropy(by_recording.sum(0)) - _entropy(by_recording)
    onward = _entropy(moves) - _entropy(moves.sum(1))
    chance, cycle = (shares * shares).sum(), length / len(states)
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
            shared / _entropy(shares),
            shared / (_entropy(by_recording.sum(0)) + 0.1),
            (onward + 0.1) / (np.log(count - 1) + 0.1),
            np.abs(moves - moves.T).sum() / (2 * moves.sum() + 4),
            echoes[0],
            echoes[1],
            echoes[2],
            echoes[3],
            echoes[4],
        ]
    )
