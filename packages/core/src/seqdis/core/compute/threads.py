"""A thread pool over the cores. NumPy and polars release the GIL while they compute."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would wait for the GIL.
_MAX_THREADS = 4


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map a function with no side effects. BLAS is limited to one thread meanwhile."""
    if (threads := min(len(items), cores(), _MAX_THREADS)) < 2:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
