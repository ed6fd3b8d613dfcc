"""Blocks of consecutive steps, and samples of them."""

from typing import NamedTuple, Self

import numpy as np

from seqdis.core.data.sequences import Array, count_within

GOLDEN = (5**0.5 - 1) / 2


class Blocks(NamedTuple):
    """N blocks of steps from `first` up to `stop`, each within the stretch `low` up to `high`."""

    first: Array
    stop: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, lengths: Array, hop: int) -> Self:
        """Cut each stretch into blocks of `hop` steps. Its last block may be shorter."""
        counts, stops = -(-lengths // hop), lengths.cumsum()
        low, high = (stops - lengths).repeat(counts), stops.repeat(counts)
        first = low + hop * count_within(counts)
        return cls(first, np.minimum(first + hop, high), low, high)

    @property
    def sizes(self) -> Array:
        return np.asarray(self.stop - self.first)

    @property
    def joined(self) -> Array:
        """(N,) true where a block follows the one before it with no step between."""
        joined = np.zeros(len(self.first), bool)
        joined[1:] = (self.first[1:] == self.stop[:-1]) & (self.first[1:] > self.low[1:])
        return joined

    def at(self, steps: Array) -> Array:
        """Return the block that holds each step, or else the one before it."""
        return np.maximum(np.searchsorted(self.first, steps, "right") - 1, 0)

    def only(self, chosen: Array | slice) -> "Blocks":
        return Blocks(*(part[chosen] for part in self))

    def mostly(self, counted: Array) -> "Blocks":
        """Keep the blocks in which a mask is mostly true, given its cumulative sum (S + 1,)."""
        return self.only(2 * (counted[self.stop] - counted[self.first]) > self.sizes)

    def sample(self, most: int, run: int) -> Array:
        """Return a mask of at most so many blocks, in runs of `run` steps.

        The runs hold the first points of the golden sequence, so samples of finer blocks nest.
        """
        if len(self.first) <= most:
            return np.ones(len(self.first), bool)
        runs = np.cumsum(((self.first - self.low) % run == 0) | ~self.joined) - 1
        ends = self.sizes.cumsum()
        drawn = runs[np.searchsorted(ends, golden_sequence(most) * ends[-1])]
        drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        return np.isin(runs, drawn[np.bincount(runs)[drawn].cumsum() <= most])


def golden_sequence(count: int) -> Array:
    """Return a low-discrepancy sequence in [0, 1): any first few points are evenly spread."""
    return (0.5 + np.arange(count) * GOLDEN) % 1
