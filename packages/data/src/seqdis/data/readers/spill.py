"""Spilling the arrays of many files or pieces to disk, until they can be joined."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from attrs import evolve

from seqdis.core import Sequences
from seqdis.core.data.on_disk import Spool, blocks, bytes_of
from seqdis.core.data.sequences import Array, arrays_by_step


class Spill:
    """One spool for all because a process may keep only so many files open.

    Each method returns a function that gives back what was put, once all of it has been.
    """

    def __init__(self) -> None:
        self._spool = Spool()
        self._bytes = cache(self._spool.array)

    def put(self, arrays: Mapping[str, Array]) -> Callable[[], dict[str, Any]]:
        places = {}
        for name, array in arrays.items():
            first = self._spool.rows
            for block in blocks(array):
                self._spool.append(bytes_of(block))
            places[name] = slice(first, self._spool.rows), array.dtype, array.shape
        return lambda: {
            name: self._bytes()[span].view(dtype).reshape(shape)
            for name, (span, dtype, shape) in places.items()
        }

    def put_steps(self, sequences: Sequences) -> Callable[[], Sequences]:
        arrays = arrays_by_step(sequences)
        nothing: dict[str, Any] = dict.fromkeys(arrays)
        taken, rest = self.put(arrays), evolve(sequences, **nothing)
        return lambda: evolve(rest, **taken())
