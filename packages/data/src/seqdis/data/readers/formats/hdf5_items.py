"""The groups, arrays and attributes of an HDF5 file."""

import h5py
import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.core.registry.listing import natural_order
from seqdis.data.readers.cells import check_size


def items_below(group: h5py.Group) -> dict[str, h5py.HLObject]:
    names: list[str] = []
    group.visit(names.append)
    return {name: group[name] for name in sorted(names, key=natural_order)}


def attribute(item: h5py.HLObject, name: str) -> str:
    """Return an attribute as text, empty if there is none."""
    value = item.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def loaded(dataset: h5py.Dataset, origin: str) -> Array:
    """Read an array, text as str, unless it is past the limit."""
    check_size(origin, size=dataset.nbytes, rows=dataset.size or 0, columns=1)
    if h5py.check_string_dtype(dataset.dtype):
        return np.array(dataset.asstr("utf-8", "replace")[()], dtype=str)
    return np.asarray(dataset[()])
