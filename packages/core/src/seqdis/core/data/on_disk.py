"""Reading from arrays that are mapped from a file, without keeping their pages in memory."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray


def read_rows(values: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Copy rows of an array. Pages of a read-only mapped file are handed back at once."""
    copied = np.asarray(values[rows])
    read_only = isinstance(values, np.memmap) and values.mode == "r"
    if read_only and isinstance(values.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        values.base.madvise(mmap.MADV_DONTNEED)
    return copied
