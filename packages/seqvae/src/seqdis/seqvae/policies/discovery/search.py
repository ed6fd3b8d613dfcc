"""The search: at each time scale, embed a few feature sets and cluster them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.blocks import Blocks, golden_sequence
from seqdis.seqvae.policies.discovery.clustering import (
    agglomerate,
    bisecting_partition,
    class_sums,
)
from seqdis.seqvae.policies.discovery.embedding import (
    principal_components,
    slow_features,
)
from seqdis.seqvae.policies.discovery.neighbours import Edges, diffusion_map, nearest_subsequences
from seqdis.seqvae.policies.windows import Signal, hop_of, window_means

FEATURE_SETS = ("level", "energy", "dynamics", "neighbours", "modes", "within recordings")
# The cost of a change of state, in mean squared distances of a block from its state. A feature set
# takes them in turn from one scale to the next.
SWITCH_COSTS = (2.0, 16.0)
_FIRST_STATES, _MAX_UNIQUE_STATES = 32, 10
# A scale of more blocks is sampled, in runs of blocks.
_MAX_BLOCKS, _RUN = 12_288, 128
# The graph links so many subsequences, or one for so many blocks if that is more.
_SUBSEQUENCES, _BLOCKS_FOR_EACH = 2048, 3
# The data, and a typical stretch of it, must hold so many windows.
_WINDOWS_IN_THE_DATA, _WINDOWS_IN_A_STRETCH = 10, 2
# "Within recordings" counts the variance between recordings so many times over, as noise.
_BETWEEN_RECORDINGS = 4.0


class Dendrogram(NamedTuple):
    """The paths (N,) of one feature set and switch cost, from the most states to the fewest."""

    feature_set: str
    switch_cost: float
    paths: list[Array]


@frozen(kw_only=True, eq=False)
class Scale:
    """N blocks of one time scale, and their candidate segmentations.

    Attributes:
        width: The steps of a window.
        recordings: (N,) numbered from 0.
        coverage: The share of the data that the blocks cover.
        embeddings: (N, d) centred, of the feature sets and of the inputs, which propose nothing.
        neighbours: The graphs of short subsequences and of long ones, between blocks.
    """

    signal: Signal
    width: int
    blocks: Blocks
    recordings: Array
    coverage: float
    embeddings: dict[str, Array]
    neighbours: list[Edges]
    dendrograms: list[Dendrogram]


def lag_of(width: int) -> int:
    """Return the blocks from a window to the next that shares no step with it."""
    return max(2, width // hop_of(width))


def search(signal: Signal, usable: Array, recordings: Array, states: int | None) -> Iterator[Scale]:
    """Yield the scales from the finest.

    Args:
        usable: (S,) the steps to segment.
        recordings: (M,) which recording each stretch is from.
        states: How many states must be among those on offer.
    """
    used, known = np.r_[0, usable.cumsum()], {}
    typical = np.median(signal.lengths[np.searchsorted(signal.lengths.cumsum(), _spread(used, 99))])
    widest = min(used[-1] / _WINDOWS_IN_THE_DATA, typical / _WINDOWS_IN_A_STRETCH)
    for turn, width in enumerate([1, *(2**power for power in range(2, int(widest).bit_length()))]):
        blocks = Blocks.of(signal.lengths, hop := hop_of(width)).mostly(used)
        if 2 * (whole := blocks.sizes.sum()) < used[-1]:
            continue
        kept, follows = blocks.sample(_MAX_BLOCKS, _RUN * hop), blocks.joined
        blocks = blocks.only(kept)
        cuts = np.count_nonzero(follows[kept] & ~blocks.joined)
        steps = blocks.sizes.sum()
        edges = []
        for length in max(4, width // 4), max(8, width):
            if (length, steps) not in known:
                known[length, steps] = nearest_subsequences(signal, _queries(blocks), length)
            edges.append(known[length, steps].between(blocks))
        own = recordings[np.searchsorted(signal.lengths.cumsum(), blocks.first, "right")]
        own = np.unique(own, return_inverse=True)[1]
        embeddings = _embeddings(signal, blocks, width, own, edges)
        count = min(max(_FIRST_STATES, 2 * (states or 0)), max(len(own) // 4, states or 2))
        dendrograms, joined = [], blocks.joined
        for index, name in enumerate(FEATURE_SETS):
            if name in embeddings:
                points, cost = embeddings[name], SWITCH_COSTS[(turn + index) % 2]
                paths = agglomerate(
                    points, cost * joined, bisecting_partition(points, count), states
                )
                if paths := [path for path in paths if _is_plausible(path, joined, cuts, states)]:
                    dendrograms.append(Dendrogram(name, cost, paths))
        yield Scale(
            signal=signal,
            width=width,
            blocks=blocks,
            recordings=own,
            coverage=steps / whole,
            embeddings=embeddings,
            neighbours=edges,
            dendrograms=dendrograms,
        )


def _is_plausible(path: Array, joined: Array, cuts: int, states: int | None) -> bool:
    """Bouts that outlast the runs of a sample are left to a coarser scale, which sees more.

    Many states that do not recur are only the slices of a recording.
    """
    count, changes = int(path.max()) + 1, np.count_nonzero((path[1:] != path[:-1]) & joined[1:])
    recur = count <= max(_MAX_UNIQUE_STATES, (changes + np.count_nonzero(~joined)) / 2)
    return bool(changes >= 2 * cuts and (count == states or (recur and count <= _FIRST_STATES)))


def _spread(used: Array, count: int) -> Array:
    """Return steps that are spread evenly over those in use."""
    return np.searchsorted(used, np.linspace(1, used[-1], count))


def _queries(blocks: Blocks) -> Blocks:
    """Return single steps from all over the blocks, jittered so that they meet every phase."""
    ends = blocks.sizes.cumsum()
    count = min(max(_SUBSEQUENCES, len(ends) // _BLOCKS_FOR_EACH), ends[-1])
    places = ((np.arange(count) + golden_sequence(count)) * ends[-1] / count).astype(int)
    own = np.searchsorted(ends, places, "right")
    at = blocks.stop[own] - ends[own] + places
    return Blocks(at, at + 1, blocks.low[own], blocks.high[own])


def _embeddings(
    signal: Signal, blocks: Blocks, width: int, recordings: Array, edges: list[Edges]
) -> dict[str, Array]:
    count, lag, runs = len(recordings), lag_of(width), np.cumsum(~blocks.joined)
    windows = blocks.sizes.sum() / max(2, width)
    paired = np.flatnonzero(runs[lag:] == runs[:-lag])

    def moments(features: Array) -> tuple[Array, Array, Array]:
        features = features - features.mean(0)
        total, changes = features.T @ features / count, features[paired + lag] - features[paired]
        # With no pairs, as in single frames, all that varies counts as lasting.
        return features, total, total - changes.T @ changes / max(1, 2 * len(paired))

    described = signal.features(blocks, width)
    parts = described.level, described.energy, described.shape, described.slope
    features, total, lagged = moments(np.hstack(parts))
    levels, energies, shapes, _ = np.cumsum([part.shape[1] for part in parts])
    found = {
        name: principal_components(features[:, part], total[part, part])
        for name, part in (("level", slice(levels)), ("energy", slice(levels, energies)))
    }
    part = slice(levels, shapes)
    found["dynamics"] = slow_features(
        features[:, part], total[part, part], lagged[part, part], windows
    )
    # Modes are fitted to these very recordings and tell them apart, so they join no other set.
    if described.modes.size:
        found["modes"] = slow_features(*moments(described.modes), windows)
    graph = window_means(diffusion_map(edges, count), blocks, width)
    found["neighbours"] = slow_features(*moments(graph), windows)
    sizes, sums = class_sums(features, recordings, recordings.max() + 1)
    between = sums.T @ (sums / sizes[:, None]) / count
    found["within recordings"] = slow_features(
        features, total + _BETWEEN_RECORDINGS * between, lagged - between, windows
    )
    if signal.inputs:
        given = signal.inputs.features(blocks, width)
        found["inputs"] = slow_features(*moments(np.hstack(given[:3])), windows)
    return found
