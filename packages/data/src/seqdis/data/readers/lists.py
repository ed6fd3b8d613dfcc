"""Columns of lists, as robots' episodes have them."""

import re

import polars as pl
from attrs import evolve

from seqdis.data.readers.cells import Cells, check_size, unique_names

# One number in round brackets is a negative one, as accountants write it.
_LIST = re.compile(r"(\[+|\((?=.*, ))\s*[+\-]?\.?\d[\d\s,.eE+\-naNifIo\[\]]*[\])]")
_ITEM = r"[^\s,\[\]()]+"


def with_items(cells: Cells) -> Cells:
    """Give each item of a list of numbers a column: action_0, action_1, …"""
    columns = [item for column in cells.frame for item in _items(column, cells)]
    names = [column.name for column in columns]
    if names == cells.frame.columns:
        return cells
    check_size(cells.origin, rows=cells.frame.height, columns=len(columns))
    return evolve(cells, frame=pl.DataFrame(dict(zip(unique_names(names), columns, strict=True))))


def _items(column: pl.Series, cells: Cells) -> list[pl.Series]:
    if isinstance(column.dtype, pl.Struct):
        fields = (field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest())
        return [item for field in fields for item in _items(field, cells)]
    if column.dtype == pl.String and _LIST.fullmatch((column[0] or "").strip()):
        lists = column.str.extract_all(_ITEM)
    elif _holds_numbers(column.dtype):
        lists = column.arr.to_list() if column.dtype == pl.Array else column
    else:
        return [column]
    longest = int(lists.list.len().fill_null(0).to_numpy().max())
    check_size(cells.origin, rows=len(column), columns=longest)
    items = (
        lists.list.get(n, null_on_oob=True).alias(f"{column.name}_{n}") for n in range(longest)
    )
    return [inner for item in items for inner in _items(item, cells)]


def _holds_numbers(kind: pl.DataType) -> bool:
    if not isinstance(kind, pl.List | pl.Array):
        return False
    return kind.inner.is_numeric() or _holds_numbers(kind.inner)  # type: ignore[arg-type]
