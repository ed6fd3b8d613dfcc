"""HDF5 files, by what they hold: NWB, SLEAP's analysis, frames of pandas, or plain arrays."""

from pathlib import Path

import h5py
import numpy as np

from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.formats.hdf5_items import attribute, items_below, loaded
from seqdis.data.readers.formats.named_arrays import RATES, array_tables
from seqdis.data.readers.formats.nwb import nwb_tables
from seqdis.data.readers.formats.pandas_hdf5 import stored_frame
from seqdis.data.readers.formats.sleap import analysis_cells


def hdf5_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    origin = str(path)
    with h5py.File(path, "r", locking=False) as file:
        if attribute(file, "neurodata_type") == "NWBFile":
            return nwb_tables(file, config.table, origin)
        if "tracks" in file and "node_names" in file:
            return {"tracks": analysis_cells(file, origin)}
        items = items_below(file)
        frames = {name: item for name, item in items.items() if "pandas_type" in item.attrs}
        if not frames:
            return _plain_tables({"": file, **items}, origin)
        return {
            name: stored_frame(group, origin, config.min_likelihood)
            for name, group in frames.items()
            if "/meta/" not in name
        }


def _plain_tables(items: dict[str, h5py.HLObject], origin: str) -> dict[str, Cells]:
    arrays: dict[str, Array] = {}
    unread, size = [], 0
    for name, item in items.items():
        group = name if isinstance(item, h5py.Group) else name.rpartition("/")[0]
        for key in item.attrs:
            if plain(key) in RATES:
                arrays[f"{group}/{key}".lstrip("/")] = np.asarray(item.attrs[key])
        kind = attribute(item, "MATLAB_class")
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or kind == "char":
            continue
        opaque = item.dtype.hasobject and not h5py.check_string_dtype(item.dtype)
        if item.ndim > 3 or opaque or "MATLAB_object_decode" in item.attrs:
            unread.append(name)
            continue
        size += item.size or 0
        check_size(origin, rows=size, columns=1)
        # MATLAB stores the axes in reverse.
        array = loaded(item, origin).T if kind else loaded(item, origin)
        fields = array.dtype.names
        arrays |= {f"{name}/{key}": array[key] for key in fields} if fields else {name: array}
    return array_tables(arrays, origin, unread)
