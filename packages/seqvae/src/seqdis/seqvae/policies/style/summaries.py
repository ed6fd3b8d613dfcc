"""Bouts, and their phase-invariant summary statistics."""

from typing import NamedTuple

import numpy as np

from seqdis.core.data.sequences import Array, count_within

_VALUES_AT_ONCE = 2**20
# In deviations of the features. Less motion than this has no size or shape to speak of.
_STILL = 0.02


class Bouts(NamedTuple):
    """The first step, the length and the policy of each, (N,)."""

    first: Array
    lengths: Array
    policy: Array

    @classmethod
    def of(cls, path: Array, seen: Array, lengths: Array) -> "Bouts":
        """Cut stretches of these lengths where the policy (S,) changes. Unseen steps get −1."""
        known = np.where(seen, path, -1)
        first = np.flatnonzero((np.diff(known, prepend=-2) != 0) | (count_within(lengths) == 0))
        return cls(first, np.diff(first, append=len(path)), known[first])

    def only(self, chosen: Array) -> "Bouts":
        return Bouts(*(part[chosen] for part in self))


class Summaries(NamedTuple):
    """Each is (N, 1) or (N, channels). Later ones are conditioned on the earlier ones.

    Attributes:
        tempo: The log of the frequency, averaged with the square of the power.
        size: The log deviation of all channels together.
        proportion: The log of each channel's deviation, over that.
        deviation: The deviation itself. It gets no latent, but explains levels and skews.
    """

    tempo: Array
    size: Array
    proportion: Array
    deviation: Array
    level: Array
    skew: Array

    @classmethod
    def columns(cls, channels: int) -> "Summaries":
        """Return where each stands once they are joined."""
        sizes = np.array([1, 1, channels, 1, channels, channels])
        return cls(*np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1]))


# Bouts that differ by less count as alike, however exactly that is measured. That of a level is
# a share of the deviation of all channels together.
RESOLUTION = {"tempo": 0.03, "size": 0.05, "proportion": 0.08, "level": 0.1, "skew": 0.15}


def measure(values: Array, first: Array, lengths: Array, width: int) -> Array:
    """Return (N, D): the median summaries of windows that cover each bout of the steps (S, C).

    A mean would count the ends of a bout, which often hold some of its neighbours.
    """
    counts = 1 + -(-2 * (lengths - width) // width)
    shares = count_within(counts) / np.maximum(counts - 1, 1).repeat(counts)
    starts = first.repeat(counts) + (shares * (lengths - width).repeat(counts)).astype(int)
    windows = np.lib.stride_tricks.sliding_window_view(values, width, axis=0)
    parts = np.array_split(starts, 1 + len(starts) * windows[0].size // _VALUES_AT_ONCE)
    joined = np.concatenate([np.hstack(summarise(windows[part])) for part in parts])
    medians = np.empty((len(counts), joined.shape[1]))
    for count in np.unique(counts):
        rows = (counts.cumsum() - counts)[counts == count, None] + np.arange(count)
        medians[counts == count] = np.median(joined[rows], 1)
    return medians


def summarise(windows: Array) -> Summaries:
    """Measure (N, C, steps). A taper keeps the broken cycles at both ends from counting."""
    width = windows.shape[2]
    taper = np.sin(np.pi * (np.arange(width, dtype=np.float32) + 0.5) / width)
    taper /= taper.sum()
    level = windows @ taper
    motion = windows - level[..., None]
    variance = np.square(motion) @ taper
    total = variance.mean(1, keepdims=True) + _STILL**2
    # A channel that hardly moves beside the others has only noise to show.
    variance += total / 100
    spectrum = np.fft.rfft(motion * taper, 2 * width)[..., 1:]
    # The floor keeps the rounding errors of a constant from having a tempo.
    power = np.square((spectrum.real**2 + spectrum.imag**2) / variance[..., None]) + 1e-9
    frequency = np.log(np.arange(1, width + 1, dtype=np.float32) / (2 * width))
    # All channels that really move count alike, so that the proportions leave the tempo alone.
    moving = 1 / (1 + np.square(total / variance / 8))
    return Summaries(
        tempo=np.average(power @ frequency / power.sum(2), 1, moving, keepdims=True),
        size=np.log(total) / 2,
        proportion=np.log(variance / total) / 2,
        deviation=np.sqrt(total),
        level=level,
        skew=np.arcsinh((np.square(motion) * motion) @ taper / variance**1.5),
    )
