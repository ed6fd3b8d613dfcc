"""Data frames as pandas, and so DeepLabCut, stores them in HDF5.

pandas would unpickle parts of such a file, which can run any code. Nothing is unpickled here.
"""

import pickletools
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.formats.hdf5_items import attribute, loaded
from seqdis.data.readers.formats.named_arrays import columns_of
from seqdis.data.readers.left_out import Cause
from seqdis.data.readers.poses.deeplabcut import pose_cells

Name = tuple[str, ...]
# The names of a block's columns, and its values (T, C) unless they are pickled.
Block = tuple[list[Name], Array | None]
_POSE_LEVELS = {
    3: ("scorer", "bodyparts", "coords"),
    4: ("scorer", "individuals", "bodyparts", "coords"),
}


def stored_frame(group: h5py.Group, origin: str, min_likelihood: float) -> Cells:
    as_table = "table" in group
    order, index, blocks = (_of_table if as_table else _of_fixed)(group, origin)
    check_size(origin, rows=len(index), columns=len(order))
    columns: dict[Name, pl.Series] = {}
    for names, values in blocks:
        if values is not None:
            for name, column in zip(names, values.reshape(len(index), -1).T, strict=True):
                columns[name] = columns_of("", column, origin)[""]
    kept = [name for name in order if name in columns]
    own = "" if as_table else attribute(group["axis1"], "name")
    # PyTables writes None as a pickle.
    first = own if own not in ("", "N.") else "time" if index.dtype.kind == "M" else "index"
    *titles, first = unique_names([*("_".join(name) for name in kept), first])
    frame = {first: columns_of("", index, origin)[""]}
    frame |= {title: columns[name] for title, name in zip(titles, kept, strict=True)}
    cells = Cells.typed(pl.DataFrame(frame), origin)
    if kept and (levels := _POSE_LEVELS.get(len(kept[0]))) and {"x", "y"} <= {n[-1] for n in kept}:
        header = [list(row) for row in zip(levels, *kept, strict=True)]
        return pose_cells(cells, header, min_likelihood)
    pickled = ["_".join(name) for name in order if name not in columns]
    return evolve(cells, left_out=Cause.PICKLED.of(pickled))


def _of_table(group: h5py.Group, origin: str) -> tuple[list[Name], Array, Iterator[Block]]:
    table = group["table"]
    rows = loaded(table, origin)
    ((_, order),) = _literal(group.attrs["non_index_axes"], origin)
    blocks = (
        (
            list(map(_name, _literal(table.attrs[f"{field}_kind"], origin))),
            _dated(rows[field], attribute(table, f"{field}_dtype")),
        )
        for field in rows.dtype.names or ()
        if field != "index"
    )
    return list(map(_name, order)), _dated(rows["index"], attribute(table, "index_kind")), blocks


def _of_fixed(group: h5py.Group, origin: str) -> tuple[list[Name], Array, Iterator[Block]]:
    def names(key: str) -> list[Name]:
        if attribute(group, f"{key}_variety") != "multi":
            return list(map(_name, loaded(group[key], origin)))
        levels = (
            loaded(group[f"{key}_level{n}"], origin)[loaded(group[f"{key}_label{n}"], origin)]
            for n in range(group.attrs[f"{key}_nlevels"])
        )
        return list(map(_name, zip(*levels, strict=True)))

    def values(block: h5py.Dataset) -> Array | None:
        if block.dtype.hasobject:
            return None
        return _dated(loaded(block, origin), attribute(block, "value_type"))

    index = _dated(loaded(group["axis1"], origin), attribute(group["axis1"], "kind"))
    count = range(group.attrs["nblocks"])
    blocks = ((names(f"block{n}_items"), values(group[f"block{n}_values"])) for n in count)
    return names("axis0"), index, blocks


def _name(label: Any) -> Name:
    return tuple(map(str, label if isinstance(label, tuple) else (label,)))


def _dated(values: Array, kind: str) -> Array:
    """Dates and durations are stored as whole numbers, with their type beside them."""
    if not kind.startswith(("datetime64", "timedelta64")):
        return values
    unit = kind.partition("[")[2].rstrip("]").partition(",")[0] or "ns"
    letter = "M" if kind.startswith("date") else "m"
    return np.ascontiguousarray(values).view(f"{letter}8[{unit}]").astype(f"{letter}8[us]")


def _literal(pickled: bytes, origin: str) -> Any:
    """Spell out lists and tuples of text and numbers, which is all that names of columns need."""
    stack: list[Any] = []
    marks: list[int] = []
    memory: dict[Any, Any] = {}
    for code, argument, _ in pickletools.genops(bytes(pickled)):
        match code.name:
            case "UNICODE" | "STRING" | "INT" | "LONG" | "FLOAT" | "NONE":
                stack.append(argument)
            case "MARK":
                marks.append(len(stack))
            case "LIST" | "TUPLE":
                items = stack[(mark := marks.pop()) :]
                stack[mark:] = [items if code.name == "LIST" else tuple(items)]
            case "APPEND":
                stack[-2].append(stack.pop())
            case "PUT":
                memory[argument] = stack[-1]
            case "GET" if isinstance(memory[argument], str):
                stack.append(memory[argument])
            case "STOP":
                break
            case _:
                raise InputError(
                    f"{origin}: the names of the columns are Python objects, which only pickle "
                    "can read, and pickles are never opened. Save the table as CSV."
                )
    return stack[-1]
