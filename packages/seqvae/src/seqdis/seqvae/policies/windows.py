"""Window features: mean, Haar wavelet energy, ROCKET-style random filters, modes and slope."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from attrs import Factory, evolve, field, frozen

from seqdis.core.compute.threads import in_threads
from seqdis.core.data.sequences import Array, count_within
from seqdis.seqvae.policies.blocks import GOLDEN, Blocks
from seqdis.seqvae.policies.switching_regression import SwitchingRegression

# A window is the mean of so many blocks, and windows are one block apart.
BLOCKS_IN_A_WINDOW = 4
# A longer block is measured at so many of its steps, which bounds the cost of long data.
_MAX_PROBES = 64
_BLOCKS_AT_ONCE, _PROBES_AT_ONCE = 8000, 8192
# The random filters: their number, taps, input channels and dilations.
_FILTERS, _TAPS, _FILTERED_CHANNELS, _FILTERED_OCTAVES = 24, 6, 4, 6
# In deviations of the channels. Smaller changes count as stillness.
_STILL = 1e-3
# Features are in deviations, nats or ratios. Smaller differences in them are not magnified.
RESOLUTION = 0.01


class Features(NamedTuple):
    """Each is (N, D)."""

    level: Array
    energy: Array
    shape: Array
    modes: Array
    slope: Array

    def only(self, rows: Array) -> "Features":
        return Features(*(part[rows] for part in self))


@frozen(kw_only=True, eq=False, slots=False)
class Signal:
    """M unbroken stretches with S steps in all, end to end.

    Attributes:
        values: (S, C) standardised, with nothing missing.
        lengths: (M,).
        seen: (S,) false where no feature was observed, and the values are filled in.
        axes: (C, c) the principal axes along which shapes and transitions are measured.
        inputs: The channels that are given, if any.
    """

    values: Array
    lengths: Array
    axes: Array
    seen: Array = field(default=Factory(lambda self: np.ones(len(self.values), bool), True))
    inputs: "Signal | None" = None
    transitions: tuple[SwitchingRegression, ...] = ()

    @cached_property
    def sums(self) -> Array:
        """(S + 1, C) cumulative, so that the mean of any span takes one subtraction."""
        sums = np.zeros((len(self.values) + 1, self.values.shape[1]))
        np.cumsum(self.values, 0, float, sums[1:])
        return sums

    @cached_property
    def principal_sums(self) -> Array:
        return np.asarray(self.sums @ self.axes)

    @cached_property
    def transition_sums(self) -> Array:
        """The principal sums and those of the inputs, each channel contiguous."""
        own = self.axes.T @ self.sums.T
        return np.asarray(np.vstack([own, self.inputs.sums.T.copy()]) if self.inputs else own).T

    def until(self, stop: int) -> "Signal":
        """Return its first steps."""
        lengths = np.trim_zeros(np.diff(np.minimum(self.lengths.cumsum(), stop), prepend=0))
        values, seen, inputs = self.values[:stop], self.seen[:stop], self.inputs
        inputs = inputs and inputs.until(stop)
        return evolve(self, values=values, lengths=lengths, seen=seen, inputs=inputs)

    def features(self, blocks: Blocks, width: int) -> Features:
        """Describe the window of `width` steps round each of the blocks, which are a hop long."""
        return self.features_by_width(blocks, [width])[0]

    def features_by_width(self, blocks: Blocks, widths: Sequence[int]) -> list[Features]:
        """Do so for widths that have the same hop, and so share the measures of their blocks."""
        hop, sums = hop_of(widths[0]), self.transition_sums
        dilations = 2 ** np.arange(hop.bit_length())
        filtered = dilations[2 * dilations <= max(2, hop)][-_FILTERED_OCTAVES:]
        parts = [
            *self._levels_and_energies(blocks, hop),
            _filter_responses(sums.T[: self.axes.shape[1]], blocks, filtered),
            *(one(sums, blocks, hop).T for one in self.transitions if one.stride <= hop),
        ]
        measures, ends = np.concatenate(parts).T, np.cumsum([len(part) for part in parts[:3]])
        found = []
        for width in widths:
            level, energy, responses, modes = np.split(
                window_means(measures, blocks, width).T, ends
            )
            responses = responses.reshape(len(filtered), -1, len(measures))
            # The last response is the size of the patch, so the shape does not depend on that.
            shape = responses[:, :-1] / (responses[:, -1:] + np.float32(_STILL))
            own = level, _log_size(energy), shape.reshape(-1, len(measures)), modes
            found.append(Features(*(part.T for part in (*own, self._slope(blocks, width)))))
        return found

    def levels_and_energies(self, blocks: Blocks, width: int) -> Array:
        """Return only the first two of `features`, side by side."""
        level, energy = self._levels_and_energies(blocks, hop_of(width))
        means = window_means(np.concatenate([level, energy]).T, blocks, width)
        means[:, len(level) :] = _log_size(means[:, len(level) :])
        return means

    def _levels_and_energies(self, blocks: Blocks, hop: int) -> tuple[Array, Array]:
        totals = _by_channel(self.sums.take(blocks.stop, 0) - self.sums.take(blocks.first, 0))
        energy = _haar_energies(self.sums, blocks, 2 ** np.arange(hop.bit_length()))
        return totals / blocks.sizes.astype(np.float32), energy

    def _slope(self, blocks: Blocks, width: int) -> Array:
        """Return the mean of the later half of each window, less that of the earlier half."""
        half = np.minimum(max(1, width // 2), (blocks.high - blocks.low) // 2)
        middle = np.maximum((blocks.first + blocks.stop) // 2, blocks.low + half)
        change = _second_differences(self.sums, np.minimum(middle, blocks.high - half), half)
        return _by_channel(change) / np.maximum(half, 1).astype(np.float32)

    def features_at(self, steps: Array, width: int) -> Features:
        """Describe the window round the block that holds each of the steps."""
        hop, stops = hop_of(width), self.lengths.cumsum()
        stretch = np.searchsorted(stops, steps, "right")
        low, high = (stops - self.lengths)[stretch, None], stops[stretch, None]
        own = steps[:, None] - (steps[:, None] - low) % hop
        reach = min(width, BLOCKS_IN_A_WINDOW) // 2
        near = own + hop * np.arange(-reach, reach + 1)
        first = np.unique(near[(near >= low) & (near < high)])
        stretch = np.searchsorted(stops, first, "right")
        low, high = (stops - self.lengths)[stretch], stops[stretch]
        found = self.features(Blocks(first, np.minimum(first + hop, high), low, high), width)
        return found.only(np.searchsorted(first, own[:, 0]))

    def by_block(self, width: int, apply: Callable[[Blocks], Array]) -> tuple[Blocks, Array]:
        """Apply a function of windows to all blocks, in pieces that stay in the cache."""
        blocks, reach = Blocks.of(self.lengths, hop_of(width)), BLOCKS_IN_A_WINDOW // 2

        def piece(first: int) -> Array:
            before = min(first, reach)
            own = blocks.only(slice(first - before, first + _BLOCKS_AT_ONCE + reach))
            return apply(own)[before : before + _BLOCKS_AT_ONCE]

        parts = in_threads(piece, range(0, len(blocks.first), _BLOCKS_AT_ONCE))
        return blocks, np.concatenate(parts)


def hop_of(width: int) -> int:
    return max(1, width // BLOCKS_IN_A_WINDOW)


def principal_axes(values: Array) -> Array:
    """Return `Signal.axes` for values (S, C)."""
    axes = np.linalg.eigh(values.T @ values)[1][:, ::-1][:, :_FILTERED_CHANNELS]
    return np.ascontiguousarray(axes * np.sign(axes[np.abs(axes).argmax(0), range(axes.shape[1])]))


def window_means(by_block: Array, blocks: Blocks, width: int) -> Array:
    """Average (N, D) over the window round each block, which is cut short at an end.

    An even count of blocks is centred by giving the two outer ones half the weight.
    """
    if not (reach := min(width, BLOCKS_IN_A_WINDOW) // 2):
        return by_block
    values, runs = np.ascontiguousarray(by_block.T), np.cumsum(~blocks.joined)
    sizes, near = blocks.sizes.astype(np.float32), np.arange(-reach, reach + 1)[:, None]
    others = np.arange(len(runs)) + near
    weights = sizes.take(others, mode="clip") * (runs.take(others, mode="clip") == runs)
    weights[1:-1] *= 2
    weights[(others < 0) | (others >= len(runs))] = 0
    weights /= weights.sum(0)
    means = values * weights[reach]
    for offset in range(1, reach + 1):
        means[:, offset:] += values[:, :-offset] * weights[reach - offset, offset:]
        means[:, :-offset] += values[:, offset:] * weights[reach + offset, :-offset]
    return np.asarray(means.T)


def by_step(by_block: Array, blocks: Blocks) -> Array:
    """Spread (N, K) over the steps (S, K), linearly between the middles of the blocks."""
    sizes, joined, values = blocks.sizes, blocks.joined, np.ascontiguousarray(by_block.T)
    if sizes.max() == 1:
        return by_block
    # The change into each block, and out of the last.
    changes = np.zeros((len(values), len(sizes) + 1), np.float32)
    changes[:, 1:-1] = (values[:, 1:] - values[:, :-1]) * joined[1:]
    block = np.arange(len(sizes)).repeat(sizes)
    offset = ((count_within(sizes) + 0.5) / sizes[block] - 0.5).astype(np.float32)
    return np.asarray((values.take(block, 1) + offset * changes.take(block + (offset > 0), 1)).T)


@cache
def _filters(channels: int) -> Array:
    """Return (filters + 1, channels · taps + 1), for a patch that has its norm appended.

    Each filter has unit norm, and a threshold in proportion to the patch's. The last gives that.
    Stored classifiers depend on these very numbers, and the legacy generator's never change.
    """
    random = np.random.RandomState(0)
    weights = random.normal(size=(_TAPS, channels, _FILTERS))
    weights = (weights - weights.mean(0)).T.reshape(_FILTERS, -1)
    thresholds = random.uniform(0, 1.5, _FILTERS) / np.sqrt((_TAPS - 1) * channels)
    filters = np.c_[weights / np.linalg.norm(weights, axis=1, keepdims=True), -thresholds]
    return np.r_[filters, np.eye(filters.shape[1])[-1:]].astype(np.float32)


class _Probes(NamedTuple):
    """Q steps of a block, for each of k kinds of block.

    Attributes:
        offsets: (Q, k) where a run of sums begins, from the block's first step.
        lengths: (Q, k) of each sum. 0 for a probe that the block does not need.
        octaves: The probes of each of the O octaves.
        dilations: (O, k) with the `counts` of the probes that are needed.
    """

    offsets: Array
    lengths: Array
    octaves: list[slice]
    dilations: Array
    counts: Array


@lru_cache(64)
def _probes(kinds: tuple[tuple[int, int], ...], dilations: tuple[int, ...], taps: int) -> _Probes:
    """A kind of block is its size, and the longest dilation that fits in its stretch."""
    sizes, longest = np.transpose(kinds)
    dilation = np.minimum.outer(dilations, longest)
    counts = np.clip(sizes // np.maximum(dilation // 2, 1), 1, _MAX_PROBES)
    most = counts.max(1)
    octave, index = np.arange(len(most)).repeat(most), count_within(most)[:, None]
    # Evenly spaced steps would see only some phases of a rhythm, so each is jittered.
    places = index + (0.5 + index * GOLDEN) % 1
    lengths = dilation[octave] * (index < counts[octave])
    offsets = (places * sizes / counts[octave]).astype(int) - taps // 2 * lengths
    octaves = list(map(slice, most.cumsum() - most, most.cumsum()))
    return _Probes(offsets, lengths, octaves, np.maximum(dilation, 1), counts)


def _octave_means(
    measure: Callable[[Array, Array], Array],
    blocks: Blocks,
    dilations: Array,
    taps: int,
    power: int,
) -> Array:
    """Return (octaves · D, N): the mean of a measure over some steps of each block.

    Args:
        measure: Maps where runs of `taps` sums begin, and their lengths, both (Q, n), to (D, Q, n).
            It is 0 where the length is.
        power: The measure grows with this power of the length, which is divided out.
    """
    first, stop, low, high = blocks
    base = int(dilations[-1]) + 1
    codes = (stop - first) * base + np.minimum((high - low) // taps, base - 1)
    kind = (kinds := np.unique(codes)).searchsorted(codes)
    probes = _probes(tuple(divmod(one, base) for one in kinds.tolist()), tuple(dilations), taps)
    parts, size = [], max(1, _PROBES_AT_ONCE // len(probes.offsets))
    for own in (slice(start, start + size) for start in range(0, len(first), size)):
        at, length = (
            first[own] + probes.offsets.take(kind[own], 1),
            probes.lengths.take(kind[own], 1),
        )
        measures = measure(np.minimum(np.maximum(at, low[own]), high[own] - taps * length), length)
        parts.append([measures[:, octave].sum(1) for octave in probes.octaves])
    means = np.concatenate(parts, 2)
    means /= (probes.counts * probes.dilations**power).astype(np.float32).take(kind, 1)[:, None]
    return means.reshape(-1, len(first))


def _by_channel(values: Array) -> Array:
    """Turn (..., C) into (C, ...), for NumPy is slow along a short last axis."""
    return values.transpose(-1, *range(values.ndim - 1)).astype(np.float32, order="C")


def _log_size(energy: Array) -> Array:
    return np.log(energy + np.float32(_STILL**2)) / 2


def _second_differences(sums: Array, at: Array, lag: Array) -> Array:
    middle, change = sums.take(at, 0), sums.take(at + lag, 0)
    change -= middle
    middle -= sums.take(at - lag, 0)
    change -= middle
    return change


def _haar_energies(sums: Array, blocks: Blocks, dilations: Array) -> Array:
    """Return (octaves · C, N): the mean squared difference between neighbouring means."""

    def squares(at: Array, length: Array) -> Array:
        return np.square(_by_channel(_second_differences(sums, at + length, length)))

    return _octave_means(squares, blocks, dilations, taps=2, power=2)


def _filter_responses(sums: Array, blocks: Blocks, dilations: Array) -> Array:
    """Return (octaves · (filters + 1), N): mean rectified responses, and the patches' mean norm.

    Args:
        sums: (c, S + 1).
    """
    filters, runs = _filters(len(sums)), np.arange(_TAPS + 1)[:, None]

    def rectified(at: Array, length: Array) -> Array:
        edges = sums.take(at.ravel() + runs * length.ravel(), 1)
        patch = np.empty((filters.shape[1], at.size), np.float32)
        taps = patch[:-1].reshape(len(sums), _TAPS, -1)
        np.subtract(edges[:, 1:], edges[:, :-1], out=taps)
        taps -= ((edges[:, -1:] - edges[:, :1]) / _TAPS).astype(np.float32)
        patch[-1] = np.sqrt(np.einsum("rp,rp->p", patch[:-1], patch[:-1]))
        responses = filters @ patch
        return responses.clip(0, np.inf, responses).reshape(-1, *at.shape)

    return _octave_means(rectified, blocks, dilations, taps=_TAPS, power=1)
