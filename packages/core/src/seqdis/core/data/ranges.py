"""Robust ranges of the channels in training, and detection of outliers and sentinel values.

Distances are in half-ranges: from the middle of a channel's range, in halves of its width.
"""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.on_disk import reduced
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array

# What devices write for "no value": nines, the limits of integers, and huge floats.
_FILL_CODES = (999, 9999, 99999, 999999, 32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1)
_HUGE_CODES_FROM = 1e20
# A signal that saturates at a code also passes the values just below it.
_CODE_HALF_RANGES = 2
_OUTLIER_HALF_RANGES = 25
# More values than this at one end of a channel are spikes or a rare state, however far they lie.
_MAX_TRIMMED = 3
_MIN_VALUES = 16
STRETCH = 32
_FOLDED = 64


@frozen(kw_only=True)
class Ranges:
    """The least and greatest value of each channel, outliers aside.

    Attributes:
        quietest: The least of the `sizes` of short stretches. 0 if it is not known.
    """

    low: tuple[float, ...]
    high: tuple[float, ...]
    quietest: float = 0.0

    @classmethod
    def of(cls, train: Part) -> Self:
        by_block = [[*map(_extremes, values.T)] for values, _ in train.blocks()]
        by_channel = map(np.concatenate, zip(*by_block, strict=True))
        low, high = zip(*map(_robust_range, by_channel), strict=True)
        ranges = cls(low=low, high=high)
        least = [np.fmin.reduce(ranges.sizes(*block)) for block in train.blocks(STRETCH)]
        return evolve(ranges, quietest=float(np.nan_to_num(np.fmin.reduce(least))))

    def beyond(self, values: Array, half_ranges: float) -> Array:
        """Return true where values (..., C) lie further out than that."""
        return _beyond(values, np.array(self.low), np.array(self.high), half_ranges)

    def outliers(self, values: Array) -> Array:
        """Return true where values (..., C) are fill codes, or are too far out to be measured."""
        return _outliers(values, np.array(self.low), np.array(self.high))

    def mask_outliers(self, values: Array) -> Array:
        """Return values (..., C) with NaN for the outliers. If there are none, it is no copy."""
        far = self.outliers(values)
        return np.where(far, np.nan, values) if far.any() else values

    def sizes(self, values: Array, lengths: Array) -> Array:
        """Return the root mean square of consecutive stretches, in each channel's greatest size."""
        peak = np.maximum(np.abs(self.low), np.abs(self.high))

        def sums(block: Array) -> Array:
            masked = self.mask_outliers(block)
            if peak.all() and not np.isnan(masked).any():
                squares = np.square(masked, dtype=float) @ peak**-2.0
                return np.c_[np.full(len(block), len(peak)), squares]
            scaled = masked / np.where(peak > 0, peak, np.nan)
            seen = np.isfinite(scaled)
            scaled[~seen] = 0
            return np.c_[np.einsum("sc->s", seen, dtype=int), np.einsum("sc,sc->s", scaled, scaled)]

        count, total = reduced(np.add, values, lengths.cumsum() - lengths, sums).T
        return np.sqrt(total / np.where(count > 0, count, np.nan))


def is_fill_code(values: Array) -> Array:
    size = np.abs(values, dtype=np.float64)
    return np.isin(np.floor(size), _FILL_CODES) | (size >= _HUGE_CODES_FROM)


def stray_codes(values: Array) -> Array:
    """Return true at the fill codes of one recording (T, C) that are outliers by its own ranges."""
    stray = is_fill_code(values)
    for column in np.flatnonzero(stray.any(0)):
        low, high = map(np.array, _robust_range(values[:, column]))
        stray[:, column] &= _outliers(values[:, column], low, high)
    return stray


def _beyond(values: Array, low: Array, high: Array, half_ranges: float) -> Array:
    # A constant has no width, so its own size stands in.
    half_range = np.where(high > low, (high - low) / 2, np.maximum(np.abs(low), 1))
    margin = (half_ranges - 1) * half_range
    low, high = low - margin, high + margin
    if low.ndim == 1 and values.size > _FOLDED**2 * low.size and values.flags.c_contiguous:
        # NumPy is slow along a short axis, so many rows are compared as one.
        low, high, flat = np.tile(low, _FOLDED), np.tile(high, _FOLDED), values.reshape(-1)
        whole, rest = np.split(flat, [len(flat) - len(flat) % len(low)])
        whole = whole.reshape(-1, len(low))
        far = (whole < low) | (whole > high), (rest < low[: len(rest)]) | (rest > high[: len(rest)])
        return np.concatenate(far, axis=None).reshape(values.shape)
    return (values < low) | (values > high)


def _outliers(values: Array, low: Array, high: Array) -> Array:
    far = _beyond(values, low, high, _CODE_HALF_RANGES)
    if far.any():
        far[far] = is_fill_code(values[far]) | _beyond(values, low, high, _OUTLIER_HALF_RANGES)[far]
    return far


def _extremes(channel: Array) -> Array:
    """Keep the few values of a channel from which `_robust_range` comes to the same result."""
    seen = np.sort(channel[~np.isnan(channel)].astype(np.float64))
    coded, half = is_fill_code(seen), _MIN_VALUES // 2
    plain, (codes, counts) = seen[~coded], np.unique(seen[coded], return_counts=True)
    return np.r_[
        plain[:half], plain[half:][-half:], codes.repeat(counts.clip(max=_MAX_TRIMMED + 1))
    ]


def _robust_range(channel: Array) -> tuple[float, float]:
    """Trim the fill codes and the extreme values, then take back those that are no outliers."""
    seen = channel[~np.isnan(channel)].astype(np.float64)
    coded = is_fill_code(seen)
    codes, plain = seen[coded], np.sort(seen[~coded])
    if len(plain) < _MIN_VALUES:
        return (float(seen.min()), float(seen.max())) if seen.size else (0.0, 0.0)
    low, high = plain[_MAX_TRIMMED], plain[-1 - _MAX_TRIMMED]
    if low == high:
        # A channel of events rests at one value, beside which nothing can be called far.
        events = seen if len(codes) > _MAX_TRIMMED else plain
        low, high = events.min(), events.max()
    candidates = np.r_[plain[:_MAX_TRIMMED], plain[-_MAX_TRIMMED:], np.unique(codes)]
    while not (far := _outliers(candidates, low, high)).all():
        low, high = candidates[~far].min(initial=low), candidates[~far].max(initial=high)
        candidates = candidates[far]
    return float(low), float(high)
