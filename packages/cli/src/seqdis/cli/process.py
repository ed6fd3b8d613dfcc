"""Tuning of threads, malloc and the garbage collector, which a library may not do."""

import atexit
import ctypes
import gc
import os
import platform

from seqdis.core.compute.threads import cores

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_OBJECTS_BEFORE_A_PASS = 50_000


def limit_threads() -> None:
    """Compute on one thread where there are two cores, unless the user chose. Call before torch.

    These models gain little from the second, and as soon as anything else runs, two threads spend
    nearly all their time waiting for each other.
    """
    if cores() == 2:
        os.environ.setdefault("OMP_NUM_THREADS", "1")


def keep_freed_memory() -> None:
    """Have glibc reuse the memory of freed tensors.

    By default it returns each large one to the system, and every step faults the pages in anew.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        libc.mallopt(_M_MMAP_THRESHOLD, 30 << 20)


def collect_garbage_rarely() -> None:
    """Spare Python the passes over the objects of libraries, as they load and at the exit."""
    gc.set_threshold(_OBJECTS_BEFORE_A_PASS)
    atexit.register(gc.freeze)
