"""Features of a window: level, energy by octave, random convolutions, modes and slope."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from attrs import Factory, evolve, field, frozen
from numba import njit

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.blocks import GOLDEN, Blocks
from seqdis.seqvae.policies.transition import Transition

# A window is the mean of so many blocks, and windows are one block apart.
BLOCKS_IN_A_WINDOW = 4
# A longer block is measured at so many of its steps, which bounds the cost of long data.
_MOST_PROBES = 64
_BLOCKS_AT_ONCE = 4096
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
    transitions: tuple[Transition, ...] = ()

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
        own = self.principal_sums
        return np.c_[own, self.inputs.sums] if self.inputs else own

    def until(self, stop: int) -> "Signal":
        """Return its first steps."""
        lengths = np.trim_zeros(np.diff(np.minimum(self.lengths.cumsum(), stop), prepend=0))
        values, seen, inputs = self.values[:stop], self.seen[:stop], self.inputs
        inputs = inputs and inputs.until(stop)
        return evolve(self, values=values, lengths=lengths, seen=seen, inputs=inputs)

    def features(self, blocks: Blocks, width: int) -> Features:
        """Describe the window of `width` steps round each of the blocks, which are a hop long."""
        hop = hop_of(width)
        dilations = 2 ** np.arange(hop.bit_length())
        filtered = dilations[2 * dilations <= max(2, hop)][-_FILTERED_OCTAVES:]
        filters = _filters(self.axes.shape[1])
        sizes = blocks.sizes[:, None].astype(np.float32)
        level = (self.sums[blocks.stop] - self.sums[blocks.first]).astype(np.float32) / sizes
        energy = _haar_energies(self.sums, *blocks, dilations)
        responses = _filter_responses(self.principal_sums, *blocks, filtered, filters)
        modes = [
            one(self.transition_sums, blocks, hop) for one in self.transitions if one.stride <= hop
        ]
        level, energy, responses, posterior = (
            window_means(part, blocks, width)
            for part in (level, energy, responses, np.hstack([sizes[:, :0], *modes]))
        )
        responses = responses.reshape(len(sizes), len(filtered), -1)
        # The last response is the size of the patch, so the shape does not depend on that.
        shape = responses[..., :-1] / (responses[..., -1:] + np.float32(_STILL))
        energy = np.log(energy + np.float32(_STILL**2)) / 2
        shape = shape.reshape(len(sizes), -1)
        return Features(level, energy, shape, posterior, self._slope(blocks, width))

    def _slope(self, blocks: Blocks, width: int) -> Array:
        """Return the mean of the later half of each window, less that of the earlier half."""
        half = np.minimum(max(1, width // 2), (blocks.high - blocks.low) // 2)
        middle = np.clip((blocks.first + blocks.stop) // 2, blocks.low + half, blocks.high - half)
        change = self.sums[middle + half] + self.sums[middle - half] - 2 * self.sums[middle]
        return np.asarray(change / np.maximum(half, 1)[:, None], np.float32)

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
        rows = np.searchsorted(first, own[:, 0])
        return Features(*(part[rows] for part in found))

    def by_block(self, width: int, apply: Callable[[Features], Array]) -> tuple[Blocks, Array]:
        """Apply a function to the features of every block, in pieces that bound the memory."""
        blocks, reach, parts = Blocks.of(self.lengths, hop_of(width)), BLOCKS_IN_A_WINDOW // 2, []
        for first in range(0, len(blocks.first), _BLOCKS_AT_ONCE):
            before = min(first, reach)
            own = blocks.only(slice(first - before, first + _BLOCKS_AT_ONCE + reach))
            parts.append(apply(self.features(own, width))[before : before + _BLOCKS_AT_ONCE])
        return blocks, np.concatenate(parts)


def hop_of(width: int) -> int:
    return max(1, width // BLOCKS_IN_A_WINDOW)


def principal_axes(values: Array) -> Array:
    """Return `Signal.axes` for values (S, C)."""
    axes = np.linalg.eigh(values.T @ values)[1][:, ::-1][:, :_FILTERED_CHANNELS]
    return np.ascontiguousarray(axes * np.sign(axes[np.abs(axes).argmax(0), range(axes.shape[1])]))


def window_means(by_block: Array, blocks: Blocks, width: int) -> Array:
    """Average (N, D) over the window round each block, sliding it inwards at an end."""
    by_block = np.ascontiguousarray(by_block)
    return _triangular_means(by_block, blocks.joined, blocks.sizes, min(width, BLOCKS_IN_A_WINDOW))


@njit(cache=True, fastmath=True)
def add_by_step(total: Array, by_block: Array, first: Array, stop: Array, joined: Array) -> None:
    """Add (N, K) to the steps' (S, K), interpolating linearly between the middles of blocks."""
    for block in range(len(first)):
        size = stop[block] - first[block]
        for step in range(first[block], stop[block]):
            offset = (step - first[block] + 0.5) / size - 0.5
            later = offset > 0 and block + 1 < len(first) and joined[block + 1]
            other = block + later - (offset < 0 and joined[block])
            share = np.float32(abs(offset))
            for column in range(total.shape[1]):
                own = by_block[block, column]
                total[step, column] += own + share * (by_block[other, column] - own)


@njit(cache=True, fastmath=True)
def _triangular_means(values: Array, joined: Array, sizes: Array, count: int) -> Array:
    """An even count is centred by giving the two outer blocks half the weight."""
    means, reach, start = np.zeros_like(values), count // 2, 0
    while start < len(values):
        stop = start + 1
        while stop < len(values) and joined[stop]:
            stop += 1
        for index in range(start, stop):
            total = np.float32(0)
            for other in range(max(start, index - reach), min(stop, index + reach + 1)):
                weight = np.float32(sizes[other] * (1 if abs(other - index) == reach else 2))
                total += weight
                for column in range(values.shape[1]):
                    means[index, column] += weight * values[other, column]
            for column in range(values.shape[1]):
                means[index, column] /= total
        start = stop
    return means


@cache
def _filters(channels: int) -> Array:
    """Return (taps · channels + 1, filters): unit filters, and below them their thresholds.

    Stored classifiers depend on these very numbers, and the legacy generator's never change.
    """
    random = np.random.RandomState(0)
    weights = random.normal(size=(_TAPS, channels, _FILTERS))
    weights = (weights - weights.mean(0)).reshape(-1, _FILTERS)
    thresholds = random.uniform(0, 1.5, _FILTERS) / np.sqrt((_TAPS - 1) * channels)
    return np.r_[weights / np.linalg.norm(weights, axis=0), [thresholds]].astype(np.float32)


@njit(cache=True, inline="always")
def _probe_count(size: int, dilation: int) -> int:
    return min(_MOST_PROBES, max(1, size // max(1, dilation // 2)))


@njit(cache=True, inline="always")
def _probe(first: int, size: int, index: int, count: int) -> int:
    """Evenly spaced steps would see only some phases of a rhythm, so each is jittered."""
    return first + int((index + (0.5 + index * GOLDEN) % 1) * size / count)


@njit(cache=True, fastmath=True)
def _haar_energies(
    sums: Array, first: Array, stop: Array, low: Array, high: Array, dilations: Array
) -> Array:
    """Return (N, octaves · C): the mean squared difference between neighbouring means."""
    channels = sums.shape[1]
    energies = np.zeros((len(first), len(dilations) * channels), np.float32)
    for block in range(len(first)):
        size = stop[block] - first[block]
        for octave, asked in enumerate(dilations):
            dilation = min(asked, (high[block] - low[block]) // 2)
            count = _probe_count(size, dilation) if dilation else 0
            for index in range(count):
                at = _probe(first[block], size, index, count)
                at = min(max(at, low[block] + dilation), high[block] - dilation)
                share = 1 / (count * dilation * dilation)
                for channel in range(channels):
                    change = sums[at + dilation, channel] + sums[at - dilation, channel]
                    change -= 2 * sums[at, channel]
                    energies[block, octave * channels + channel] += share * change * change
    return energies


@njit(cache=True, fastmath=True)
def _filter_responses(
    sums: Array,
    first: Array,
    stop: Array,
    low: Array,
    high: Array,
    dilations: Array,
    filters: Array,
) -> Array:
    """Return (N, octaves · (filters + 1)): mean rectified responses, and the patches' mean norm."""
    channels = sums.shape[1]
    responses = np.zeros((len(first), len(dilations), _FILTERS + 1), np.float32)
    patch, response = np.empty(_TAPS * channels + 1, np.float32), np.empty(_FILTERS, np.float32)
    for block in range(len(first)):
        size = stop[block] - first[block]
        for octave, asked in enumerate(dilations):
            dilation = min(asked, (high[block] - low[block]) // _TAPS)
            count, span = _probe_count(size, dilation) if dilation else 0, _TAPS * dilation
            for index in range(count):
                at = _probe(first[block], size, index, count) - span // 2
                at, norm = min(max(at, low[block]), high[block] - span), 0.0
                for channel in range(channels):
                    mean = (sums[at + span, channel] - sums[at, channel]) / _TAPS
                    for tap in range(_TAPS):
                        left = at + tap * dilation
                        value = sums[left + dilation, channel] - sums[left, channel] - mean
                        patch[tap * channels + channel] = value
                        norm += value * value
                patch[-1], share = -np.sqrt(norm), np.float32(1 / (count * dilation))
                response[:] = 0
                for row in range(len(patch)):
                    for column in range(_FILTERS):
                        response[column] += patch[row] * filters[row, column]
                for column in range(_FILTERS):
                    responses[block, octave, column] += share * max(response[column], np.float32(0))
                responses[block, octave, _FILTERS] -= share * patch[-1]
    return responses.reshape(len(first), -1)
