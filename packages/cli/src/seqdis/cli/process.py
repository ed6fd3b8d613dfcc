"""Tuning of threads, malloc and the garbage collector, which a library may not do."""

import atexit
import ctypes
import gc
import os
import platform

from seqdis.core.compute.threads import cores

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_OBJECTS_BEFORE_A_PASS = 50_000


def let_threads_sleep() -> None:
    """On two cores, have idle threads sleep, unless the user chose. Call before NumPy and torch.

    By default they spin, and as soon as anything else runs, that takes nearly all their time.
    OpenBLAS has no such setting, and gains nothing here from a second thread.
    """
    if cores() == 2 and "OMP_NUM_THREADS" not in os.environ:
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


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
