"""The kNN classifier's window features: subsequences, octave energies and correlations."""

from functools import cached_property

import numpy as np
from attrs import field, frozen

from seqdis.core.data.sequences import Array, count_within
from seqdis.seqvae.policies.scaling import changes

_STILL = 1e-4


@frozen(kw_only=True, eq=False, slots=False)
class Tracks:
    """The values (S, C) of unbroken stretches, end to end."""

    values: Array
    lengths: Array
    _energies: dict[int, Array] = field(factory=dict, init=False)

    def bounds(self, steps: Array) -> tuple[Array, Array]:
        """Return the first step, and the one after the last, of the stretch that holds each."""
        stops = self.lengths.cumsum()
        stretch = np.searchsorted(stops, steps, side="right")
        return (stops - self.lengths)[stretch], stops[stretch]

    def mean_around(self, at: Array, before: int, after: int) -> Array:
        start, stop = self.bounds(at)
        return _mean(self._sums, np.maximum(at - before, start), np.minimum(at + after + 1, stop))

    def subsequences(self, at: Array, width: int, size: int, *, normalised: bool) -> Array:
        """Return the window round each step, averaged down to about `size` numbers."""
        start, first, stop = (part[:, None] for part in self._placed(at, width))
        fitting = 2 ** int(np.log2(max(1, size / self.values.shape[1])))
        points = min(width, max(4, min(fitting, 32)))
        begin = np.clip(first + width // points * np.arange(points), start, stop - 1)
        window = _mean(self._sums, begin, np.minimum(begin + width // points, stop))
        if normalised:
            window -= window.mean(1, keepdims=True)
            window /= np.sqrt(np.mean(window**2, (1, 2), keepdims=True) + _STILL)
        return window.reshape(len(at), -1)

    def spectrum(self, at: Array, width: int) -> tuple[Array, Array, Array]:
        """Return the window's mean, its log energy by octave, and its channels' couplings."""
        _, first, stop = self._placed(at, width)
        stop = np.minimum(first + width, stop)
        scales = sorted({1} | {width >> octave for octave in range(2, 7)} - {0})
        energies = np.hstack([self._energy(scale, first, stop) for scale in scales])
        level = _mean(self._sums, first, stop)
        return level, np.log(energies + _STILL) / 2, self._couplings(level, first, stop)

    def _placed(self, at: Array, width: int) -> tuple[Array, Array, Array]:
        """Return the start of each step's stretch, that of its window, and the stretch's stop."""
        start, stop = self.bounds(at)
        return start, np.maximum(np.minimum(at - width // 2, stop - width), start), stop

    def _energy(self, scale: int, first: Array, stop: Array) -> Array:
        if scale not in self._energies:
            steps = np.arange(len(self.values))
            start = steps - count_within(self.lengths)
            middle = np.maximum(steps + 1 - scale, start)
            recent = _mean(self._sums, middle, steps + 1)
            recent -= recent.take(np.maximum(middle - 1, start), 0)
            self._energies[scale] = _sums(recent**2)
        return _mean(self._energies[scale], np.minimum(first + 2 * scale, stop) - 1, stop)

    def _couplings(self, mean: Array, first: Array, stop: Array) -> Array:
        """Return how each channel correlates with the next two, and turns about them."""
        one, other = _pairs(self.values.shape[1])
        change, squares, together, turning = (_mean(sums, first, stop) for sums in self._products)
        size = np.sqrt(np.maximum(squares - mean**2, 0) + 10 * _STILL)
        speed = np.sqrt(self._energy(1, first, stop) + 10 * _STILL)
        together -= mean[:, one] * mean[:, other]
        turning -= mean[:, one] * change[:, other] - mean[:, other] * change[:, one]
        most_turning = size[:, one] * speed[:, other] + size[:, other] * speed[:, one]
        return np.c_[together / (size[:, one] * size[:, other]), turning / most_turning]

    @cached_property
    def _products(self) -> list[Array]:
        values, change = self.values, changes(self.values, self.lengths)
        one, other = _pairs(values.shape[1])
        turning = values[:, one] * change[:, other] - values[:, other] * change[:, one]
        return [*map(_sums, (change, values**2, values[:, one] * values[:, other], turning))]

    @cached_property
    def _sums(self) -> Array:
        return _sums(self.values)


def in_pieces(count: int) -> list[Array]:
    """Return the numbers below `count`, in pieces that bound the memory."""
    return np.array_split(np.arange(count), 1 + count // 2048)


def _pairs(channels: int) -> tuple[Array, Array]:
    one, other = np.triu_indices(channels, 1)
    return one[other - one <= 2], other[other - one <= 2]


def _sums(values: Array) -> Array:
    return np.r_[np.zeros((1, values.shape[1])), values.cumsum(0, float)]


def _mean(sums: Array, first: Array, stop: Array) -> Array:
    return (sums.take(stop, 0) - sums.take(first, 0)) / (stop - first)[..., None]
