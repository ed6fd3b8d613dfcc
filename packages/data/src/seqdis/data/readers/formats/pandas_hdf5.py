"""Data frames as pandas, and so DeepLabCut, stores them in HDF5.

pandas would unpickle parts of such a file, which can run any code. Nothing is unpickled here.
"""

import pickletools
import re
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
# The name of a level of the index, and its values (T,).
Level = tuple[str, Array]
_INDEX_NAME = re.compile(r"Vindex_name\np\d+\nV(.+)")
_POSE_LEVELS = {
    3: ("scorer", "bodyparts", "coords"),
    4: ("scorer", "individuals", "bodyparts", "coords"),
}


def stored_frame(group: h5py.Group, origin: str, min_likelihood: float) -> Cells:
    order, levels, blocks = (_of_table if "table" in group else _of_fixed)(group, origin)
    rows = len(levels[0][1])
    check_size(origin, rows=rows, columns=len(order))
    columns: dict[Name, pl.Series] = {}
    for names, values in blocks:
        if values is not None:
            for name, column in zip(names, values.reshape(rows, -1).T, strict=True):
                columns[name] = columns_of("", column, origin)[""]
    kept = [name for name in order if name in columns]
    titles = unique_names([*("_".join(name) for name in kept), *_level_names(levels)])
    index = zip(titles[len(kept) :], levels, strict=True)
    frame = {title: columns_of("", values, origin)[""] for title, (_, values) in index}
    frame |= {title: columns[name] for title, name in zip(titles, kept, strict=False)}
    cells = Cells.typed(pl.DataFrame(frame), origin)
    heads = _POSE_LEVELS.get(len(kept[0])) if kept and len(levels) == 1 else None
    if heads and {"x", "y"} <= {name[-1] for name in kept}:
        header = [list(row) for row in zip(heads, *kept, strict=True)]
        return pose_cells(cells, header, min_likelihood)
    pickled = ["_".join(name) for name in order if name not in columns]
    return evolve(cells, left_out=Cause.PICKLED.of(pickled))


def _level_names(levels: list[Level]) -> Iterator[str]:
    """Of levels without names, the last runs in time, and the others tell sequences apart."""
    for number, (name, values) in enumerate(levels, start=1):
        # PyTables writes None as a pickle.
        if name not in ("", "N."):
            yield name
        elif number < len(levels):
            yield "sequence"
        else:
            yield "time" if values.dtype.kind in "Mm" else "index"


def _of_table(group: h5py.Group, origin: str) -> tuple[list[Name], list[Level], Iterator[Block]]:
    table = group["table"]
    rows = loaded(table, origin)
    ((_, order),) = _literal(group.attrs["non_index_axes"], origin)

    def values(field: str) -> Array:
        if attribute(table, f"{field}_meta") == "category":
            categories = loaded(group[f"meta/{field}/meta/table"], origin)["values"]
            return _decoded(rows[field], categories)
        if rows[field].dtype.kind == "S":
            return np.where(rows[field] == group.attrs["nan_rep"], b"", rows[field])
        return _dated(rows[field], attribute(table, f"{field}_dtype"))

    fields = [field for field in rows.dtype.names or () if field != "index"]
    # The levels of a MultiIndex are stored as columns, called level_0, … if they have no names.
    keys = group.attrs.get("levels")
    keys = _literal(keys, origin) if isinstance(keys, bytes) else []
    blocks = (
        (list(map(_name, _literal(table.attrs[f"{field}_kind"], origin))), values(field))
        for field in fields
        if field not in keys
    )
    if keys:
        levels = [(re.sub(r"^level_\d+$", "", key), values(key)) for key in keys]
        return [_name(name) for name in order if name not in keys], levels, blocks
    named = _INDEX_NAME.search(attribute(group, "info"))
    index = _dated(rows["index"], attribute(table, "index_kind"))
    return list(map(_name, order)), [(named[1] if named else "", index)], blocks


def _of_fixed(group: h5py.Group, origin: str) -> tuple[list[Name], list[Level], Iterator[Block]]:
    def level(array: h5py.Dataset, codes: str | None = None) -> Level:
        values = _dated(loaded(array, origin), attribute(array, "kind"))
        own = _decoded(loaded(group[codes], origin), values) if codes else values
        return attribute(array, "name"), own

    def levels(key: str) -> list[Level]:
        if attribute(group, f"{key}_variety") != "multi":
            return [level(group[key])]
        count = range(group.attrs[f"{key}_nlevels"])
        return [level(group[f"{key}_level{n}"], f"{key}_label{n}") for n in count]

    def names(key: str) -> list[Name]:
        return list(map(_name, zip(*(values for _, values in levels(key)), strict=True)))

    def block(number: int) -> Block:
        own, stored = names(f"block{number}_items"), group[f"block{number}_values"]
        if stored.dtype.hasobject:
            return own, _texts(stored[0].tobytes(), len(own) * len(index[0][1]))
        return own, _dated(loaded(stored, origin), attribute(stored, "value_type"))

    if "index_variety" in group.attrs:
        # A series, whose name is text or else a pickled None.
        name, values = attribute(group, "name"), loaded(group["values"], origin)
        column: list[Name] = [("value" if name == "N." else name,)]
        return column, levels("index"), iter([(column, values)])
    index = levels("axis1")
    return names("axis0"), index, map(block, range(group.attrs["nblocks"]))


def _decoded(codes: Array, categories: Array) -> Array:
    """The code -1 is a missing value."""
    if (codes >= 0).all():
        return categories[codes]
    missing: Any = {"S": b"", "U": "", "M": np.datetime64("NaT")}.get(categories.dtype.kind)
    if missing is None:
        categories, missing = categories.astype(str), ""
    return np.where(codes < 0, missing, categories[codes])


def _texts(pickled: bytes, count: int) -> Array | None:
    """Spell out a pickled array of `count` strings, or return None if it holds other objects."""
    items: list[str] = []
    memory: list[str] = []
    lists = 0
    for code, argument, _ in pickletools.genops(pickled):
        if code.name in ("MEMOIZE", "BINPUT", "LONG_BINPUT"):
            memory.append(items[-1] if items else "")
        elif code.name.endswith("BINGET"):
            items.append(memory[int(argument or 0)])
        elif code.name == "EMPTY_LIST":
            items, lists = [], lists + 1
        elif code.name == "NONE" or (code.name == "BINFLOAT" and argument != argument):
            items.append("")
        elif any(kind in code.name for kind in ("UNICODE", "BININT", "BINFLOAT")):
            items.append(str(argument))
        elif lists and code.name not in ("MARK", "FRAME", "APPEND", "APPENDS"):
            break
    return np.array(items) if lists == 1 and len(items) == count else None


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
