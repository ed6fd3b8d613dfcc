"""Out-of-core arrays: memory-mapped from a temporary file, and processed in blocks of rows.

A small array is one block and stays in memory, so the same code serves both.
"""

import mmap
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile, gettempdir
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdis.core.errors import InputError

Array = NDArray[Any]

MAX_BYTES_IN_MEMORY = 2**23
BLOCK_VALUES = 2**19
_PAGES_AT_ONCE, _JUMPS = 2**21, 16


class Spool:
    """An array that grows by blocks of one type, and moves to a temporary file once it is large."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._like: Array = np.empty(0, np.uint8)
        self.rows = 0

    def append(self, block: Array) -> None:
        self._like, self.rows = block[:0].copy(), self.rows + len(block)
        try:
            self._file.write(bytes_of(block).data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Data that is too large for memory is kept in {gettempdir()}, but that failed: "
                f"{error.strerror}. Make room, or name another folder in the variable TMPDIR."
            ) from error

    def array(self) -> Array:
        """Return all the blocks. Their file has no name, and goes when the array does."""
        shape, dtype = (self.rows, *self._like.shape[1:]), self._like.dtype
        if self._file.tell() > MAX_BYTES_IN_MEMORY:
            return np.asarray(np.memmap(self._file, dtype, "r+", shape=shape))
        self._file.seek(0)
        return np.frombuffer(bytearray(self._file.read()), dtype).reshape(shape)


def bytes_of(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def gathered(parts: Iterable[Array]) -> Array:
    """Join blocks of one type as they are made."""
    spool = Spool()
    for part in parts:
        spool.append(part)
    return spool.array()


def concatenated(arrays: Sequence[Array]) -> Array:
    """Like `np.concatenate`, which also gives them a common type in the machine's byte order."""
    dtype = np.result_type(*{array.dtype for array in arrays})
    return gathered(block.astype(dtype, copy=False) for array in arrays for block in blocks(array))


def mapping_of(values: Array) -> mmap.mmap | None:
    """Return the file behind an array, unless changes to the array would not reach that file."""
    while isinstance(values.base, np.ndarray):
        values = values.base
    shared = isinstance(values, np.memmap) and values.mode != "c"
    return values.base if shared and isinstance(values.base, mmap.mmap) else None


def read_rows(values: Array, rows: Array | slice) -> Array:
    """Index an array. Of a mapped file it is a copy, and the pages are handed back at once."""
    if (mapping := mapping_of(values)) is None or not hasattr(mmap, "MADV_DONTNEED"):
        return np.asarray(values[rows])
    if isinstance(rows, slice) or not rows.ndim:
        parts = [np.array(values[rows])]
    else:
        # Read-ahead maps a megabyte or two round each row, so scattered rows are read in batches.
        places = rows * values.strides[0] // _PAGES_AT_ONCE
        parts = []
        for near in np.split(rows, np.flatnonzero(np.diff(places))[_JUMPS::_JUMPS] + 1):
            mapping.madvise(mmap.MADV_DONTNEED)
            parts.append(values[near])
    mapping.madvise(mmap.MADV_DONTNEED)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def rows_in_a_block(width: int) -> int:
    return max(1, BLOCK_VALUES // max(1, width))


def spans(rows: int, width: int = 1) -> Iterator[slice]:
    """Cut so many rows of `width` values into blocks. There is always one."""
    size = rows_in_a_block(width)
    return (slice(first, min(first + size, rows)) for first in range(0, max(1, rows), size))


def blocks(array: Array) -> Iterator[Array]:
    return (read_rows(array, span) for span in spans(len(array), array[:1].size))


def reduced(
    ufunc: np.ufunc, array: Array, starts: Array, of: Callable[[Array], Array] = np.asarray
) -> Array:
    """Return `ufunc.reduceat(of(array), starts)`, for `starts` that rise from 0."""
    edges, parts = [], []
    for span in spans(len(array), array[:1].size):
        inner = starts[np.searchsorted(starts, span.start + 1) : np.searchsorted(starts, span.stop)]
        edges.append(np.concatenate([[span.start], inner]))
        parts.append(ufunc.reduceat(of(read_rows(array, span)), edges[-1] - span.start))
    return ufunc.reduceat(np.concatenate(parts), np.searchsorted(np.concatenate(edges), starts))


def changes(array: Array) -> Array:
    """Return the rows of an array (S,) that differ from the row before."""
    found = []
    for span in spans(len(array)):
        block = read_rows(array, slice(span.start, span.stop + 1))
        found.append(span.start + 1 + np.flatnonzero(block[1:] != block[:-1]))
    return np.concatenate(found)
