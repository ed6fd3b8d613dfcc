"""A view of sequences: spans of their rows, with no copy."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.on_disk import read_rows, rows_in_a_block
from seqdis.core.data.sequences import Array, Sequences, count_within, even_sample, times_at

_MIN_SAMPLED = 16
_MIN_STEPS_PER_CHUNK = 256


@frozen(kw_only=True, eq=False)
class Part:
    """M stretches, none of which spans a gap or two sequences.

    Attributes:
        starts: (M,) the row of `sequences.values` at which each begins.
    """

    sequences: Sequences
    starts: Array
    lengths: Array

    @classmethod
    def of(cls, sequences: Sequences, indices: Array | None = None) -> Self:
        """Take all of the sequences, or those at `indices`."""
        whole = cls(sequences=sequences, starts=sequences.starts, lengths=sequences.lengths)
        if sequences.gaps is not None:
            whole = whole.cut(np.flatnonzero(sequences.gaps))
        if indices is None:
            return whole
        return whole.only(indices if sequences.gaps is None else np.isin(whole.owners, indices))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def owners(self) -> Array:
        """(M,) the index of each stretch's sequence."""
        return self.sequences.owners(self.starts)

    @property
    def rows(self) -> Array:
        return self.starts.repeat(self.lengths) + count_within(self.lengths)

    @property
    def nbytes(self) -> int:
        return int(self.lengths.sum()) * self.sequences.values[:1].nbytes

    def only(self, stretches: Array) -> Self:
        return evolve(self, starts=self.starts[stretches], lengths=self.lengths[stretches])

    def cut(self, rows: Array) -> Self:
        """Begin a new stretch at each of `rows`. The stretches must cover all rows."""
        starts = np.union1d(self.starts, rows)
        return evolve(self, starts=starts, lengths=np.diff(starts, append=self.lengths.sum()))

    def groups(self, steps: int) -> list[Array]:
        """Number the stretches in runs, each of which ends once it has about so many steps."""
        begun = (self.lengths.cumsum() - self.lengths) // steps
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(begun)) + 1)

    def blocks(self, longest: int | None = None) -> Iterator[tuple[Array, Array]]:
        """Yield all values a few at a time, with the lengths, at most `longest`, of their runs."""
        steps = rows_in_a_block(self.sequences.values[0].size)
        pieces = self.chopped(longest or steps)
        for group in map(pieces.only, pieces.groups(steps)):
            yield read_rows(self.sequences.values, group.rows), group.lengths

    def chopped(self, longest: int) -> Self:
        """Cut each stretch into as few equal ones as keep them within `longest` steps."""
        counts = -(-self.lengths // longest)
        index, count, length = (
            count_within(counts),
            counts.repeat(counts),
            self.lengths.repeat(counts),
        )
        first, stop = index * length // count, (index + 1) * length // count
        return evolve(self, starts=self.starts.repeat(counts) + first, lengths=stop - first)

    def in_pieces(self, most_values: int) -> Self:
        """Cut the stretches into pieces of about `most_values` numbers at most."""
        steps = most_values // self.sequences.values[0].size
        return self.chopped(max(_MIN_STEPS_PER_CHUNK, steps))

    def sampled(self, most_bytes: int) -> Self:
        """Keep evenly spread stretches that take at most `most_bytes`."""
        if self.nbytes <= most_bytes:
            return self
        steps = max(1, most_bytes // self.sequences.values[:1].nbytes)
        pieces = self.chopped(max(1, steps // _MIN_SAMPLED))
        spread = pieces.only(even_sample(len(pieces), int(steps / pieces.lengths.mean())))
        return spread.only(spread.lengths.cumsum() <= steps)

    def random_pieces(self, longest: int, most_steps: int) -> Self:
        """Keep a seeded sample of pieces. A fixed stride could alias with the data's order."""
        pieces = self.chopped(longest)
        order = np.random.default_rng(0).permutation(len(pieces))
        return pieces.only(np.sort(order[pieces.lengths[order].cumsum() <= most_steps]))

    def copy(self) -> Sequences:
        """Return the steps. Stretches of one sequence stay one, with gaps between them."""
        source, owners, rows = self.sequences, self.owners, self.rows
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        lengths = np.add.reduceat(self.lengths, firsts)
        kept = source.take(rows, lengths, owners[firsts])
        if source.times is None and not np.array_equal(lengths, source.lengths[owners[firsts]]):
            kept = evolve(kept, times=times_at(source, rows))
        gaps = np.diff(rows, prepend=0) != 1
        gaps = gaps if kept.gaps is None else gaps | kept.gaps
        gaps[kept.starts] = False
        return evolve(kept, gaps=gaps if gaps.any() else None, notices=())

    def spans(self) -> list[tuple[str, int, int]]:
        """Spell each stretch as its sequence's id, its first step, and the step after its last."""
        owners = self.owners
        first = self.starts - self.sequences.starts[owners]
        ids = self.sequences.ids[owners].astype(str)
        return list(zip(ids.tolist(), first.tolist(), (first + self.lengths).tolist(), strict=True))
