"""The protocol by which writers take a result: as named arrays, or as a table."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array, Sequences


@runtime_checkable
class Tabular(Protocol):
    """A result that can be written as arrays or as a table."""

    def arrays_by_name(self) -> dict[str, Array]:
        """Return the entries of an `.npz` file."""
        ...

    def columns(self) -> dict[str, Array]:
        """Return the columns of a table, all one-dimensional and equally long."""
        ...


@frozen(eq=False)
class Table:
    """Equally long columns, which `seqdis.core.write` can write."""

    _columns: dict[str, Array]

    def columns(self) -> dict[str, Array]:
        return self._columns

    def arrays_by_name(self) -> dict[str, Array]:
        return self._columns


def columns_in_pieces(result: Tabular) -> Iterable[dict[str, Array]]:
    """A result that may be larger than memory has a method of this name."""
    return getattr(result, "columns_in_pieces", lambda: [result.columns()])()


@frozen(eq=False)
class _Timed:
    sequences: Sequences

    def arrays_by_name(self) -> dict[str, Array]:
        return self.sequences.arrays_by_name()

    def columns(self) -> dict[str, Array]:
        assert self.sequences.rate
        seconds = np.round(self.sequences.positions / self.sequences.rate, 9)
        return {**self.sequences.columns(), "time_s": seconds}


def with_seconds(sequences: Sequences) -> Tabular:
    """Add a column `time_s` to a table whose `time`, read again, would not tell the rate."""
    dated = sequences.times is not None and sequences.times.dtype.kind not in "iuf"
    known = sequences.rate and not dated and "time_s" not in sequences.channels
    return _Timed(sequences) if known else sequences
