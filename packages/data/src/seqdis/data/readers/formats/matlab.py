"""MATLAB's files: matrices, and structs and cells of them."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import matlab

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.formats.hdf5 import hdf5_tables
from seqdis.data.readers.formats.named_arrays import array_tables


def matlab_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    # From version 7.3 on, the file is HDF5.
    if h5py.is_hdf5(path):
        return hdf5_tables(path, config)
    check_size(path, size=path.stat().st_size)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        variables = matlab.loadmat(file, simplify_cells=True)
        # Loading drops every axis of length 1, but the axes of x say which is which.
        for name, shape, kind in matlab.whosmat(file) if "x" in variables else ():
            if name == "x" and len(shape) == 3 and kind not in ("cell", "struct"):
                variables["x"] = np.reshape(variables["x"], shape)
    leaves = dict(
        leaf
        for name, value in variables.items()
        if name[:2] != "__"
        for leaf in _leaves(name, value)
    )
    check_size(path, rows=sum(math.prod(leaf.shape) for leaf in leaves.values()), columns=1)
    unread = [name for name, leaf in leaves.items() if leaf.dtype.kind not in "biufSU"]
    tables = array_tables(leaves, str(path), unread)
    if unread and not tables:
        raise InputError(
            f"{path} holds {listed(unread)}, but no matrix of real numbers. "
            "Save a table with writetable, or as a matrix."
        )
    return tables


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}/{key}", inner)
    elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        items = value if isinstance(value, list) else list(np.ravel(value))
        if all(np.isscalar(item) for item in items):
            yield name, np.array(items)
            return
        for number, item in enumerate(items, start=1):
            own = "" if isinstance(item, dict) else "/" + name.rpartition("/")[2]
            yield from _leaves(f"{name}/{number}{own}", item)
    else:
        yield name, np.asarray(value)
