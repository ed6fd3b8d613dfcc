"""The features of unbroken stretches, end to end, and means over any of their steps."""

from functools import cached_property

import numpy as np
import torch
from attrs import field, frozen

from seqdis.core.data.sequences import Array, count_within


@frozen(kw_only=True, eq=False, slots=False)
class Tracks:
    """M stretches with S steps in all.

    Attributes:
        values: (S, C), with nothing missing.
        lengths: (M,).
    """

    values: Array
    lengths: Array
    _energies: dict[int, Array] = field(factory=dict, init=False)

    def bounds(self, steps: Array) -> tuple[Array, Array]:
        """Return the first step, and the one after the last, of the stretch that holds each."""
        stops = self.lengths.cumsum()
        stretch = np.searchsorted(stops, steps, side="right")
        return (stops - self.lengths)[stretch], stops[stretch]

    def mean(self, first: Array, stop: Array) -> Array:
        """Return (..., C) over the steps from `first` up to `stop`."""
        return _mean(self._sums, first, stop)

    def energy(self, scale: int, first: Array, stop: Array) -> Array:
        """Return (..., C): the mean squared change between neighbouring means of `scale` steps.

        It reads no step from `stop` on.
        """
        if scale not in self._energies:
            steps = np.arange(len(self.values))
            start = steps - count_within(self.lengths)
            middle = np.maximum(steps + 1 - scale, start)
            recent = self.mean(middle, steps + 1)
            recent -= recent.take(np.maximum(middle - 1, start), 0)
            self._energies[scale] = _sums(recent**2)
        return _mean(self._energies[scale], np.minimum(first + 2 * scale, stop) - 1, stop)

    def couplings(self, first: Array, stop: Array, still: float) -> Array:
        """Return how pairs of channels correlate, and which way they turn about each other.

        Each channel is paired with the next two, so that the cost grows in step with their number.
        Variances count as at least `still`.
        """
        one, other = _pairs(self.values.shape[1])
        mean, change = self.mean(first, stop), _mean(self._products[0], first, stop)
        squares, together, turning = (_mean(sums, first, stop) for sums in self._products[1:])
        size = np.sqrt(np.maximum(squares - mean**2, 0) + still)
        speed = np.sqrt(self.energy(1, first, stop) + still)
        together -= mean[:, one] * mean[:, other]
        turning -= mean[:, one] * change[:, other] - mean[:, other] * change[:, one]
        most_turning = size[:, one] * speed[:, other] + size[:, other] * speed[:, one]
        return np.c_[together / (size[:, one] * size[:, other]), turning / most_turning]

    def around(self, at: Array, reach: int, *, slides: bool = False) -> tuple["Tracks", Array]:
        """Keep only the steps within reach of `at`, which is sorted. Return its new places too.

        Args:
            slides: What the end of a stretch cuts off one side is added to the other, as in a view.
        """
        start, stop = self.bounds(at)
        firsts, stops = np.maximum(at - reach, start), np.minimum(at + reach, stop)
        if slides:
            firsts = np.maximum(np.minimum(firsts, stop - 2 * reach), start)
            stops = np.minimum(firsts + 2 * reach, stop)
        begins = np.r_[True, firsts[1:] >= stops[:-1]]
        lengths = stops[np.r_[begins[1:], True]] - firsts[begins]
        rows = firsts[begins].repeat(lengths) + count_within(lengths)
        return Tracks(values=self.values.take(rows, 0), lengths=lengths), np.searchsorted(rows, at)

    @cached_property
    def _products(self) -> list[Array]:
        values, change = self.values, changes(self.values, self.lengths)
        one, other = _pairs(values.shape[1])
        turning = values[:, one] * change[:, other] - values[:, other] * change[:, one]
        return [*map(_sums, (change, values**2, values[:, one] * values[:, other], turning))]

    @cached_property
    def _sums(self) -> Array:
        return _sums(self.values)


def held(values: Array, lengths: Array) -> Array:
    """Replace each NaN by the last value of its stretch before it, or by 0 if there is none."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    missing[lengths.cumsum() - lengths] = False
    last = np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))[:, None]))
    return np.nan_to_num(np.take_along_axis(values, last, 0))


def unseen(features: Array) -> Array:
    """Return (S,) true where a step has no feature. Mostly the first one tells."""
    lacking = np.isnan(features[:, 0])
    lacking[lacking] = np.isnan(features[lacking]).all(1)
    return np.asarray(lacking)


def changes(values: Array, lengths: Array) -> Array:
    """Return the change that led to each step, 0 at the first of a stretch."""
    result = np.diff(values, axis=0, prepend=values[:1])
    result[lengths.cumsum() - lengths] = 0
    return result


def _pairs(channels: int) -> tuple[Array, Array]:
    one, other = np.triu_indices(channels, 1)
    return one[other - one <= 2], other[other - one <= 2]


def _sums(values: Array) -> Array:
    sums = np.zeros((len(values) + 1, values.shape[1]))
    sums[1:] = values
    # Twice as fast as NumPy's, with the same result.
    torch.from_numpy(sums).cumsum_(0)
    return sums


def _mean(sums: Array, first: Array, stop: Array) -> Array:
    means = sums.take(stop, 0)
    means -= sums.take(first, 0)
    means /= (stop - first).astype(float)[..., None]
    return means
