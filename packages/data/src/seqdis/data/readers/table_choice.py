"""Which of the tables in one file are read."""

from fnmatch import fnmatchcase

from seqdis.core import InputError
from seqdis.core.data.column_names import listed, plain
from seqdis.core.shell import quoted
from seqdis.data.readers.cells import Cells

# Beside a table with this share of the rows, the others are settings and summaries.
_MAIN_SHARE = 0.8
_MOST_DESCRIBED = 8


def chosen_tables(tables: dict[str, Cells], asked: str | None, origin: str) -> dict[str, Cells]:
    """Take tables with the same columns: those `asked` for, the poses, or by far the longest."""
    if not tables:
        raise InputError(f"{origin} holds no table or series of numbers.")
    left = tables
    if asked and len(tables) > 1:
        left = {name: cells for name, cells in tables.items() if is_called(name, asked)}
        if not left:
            raise InputError(f"{origin} has no table '{asked}', but {_described(tables)}.")
    left = {name: cells for name, cells in left.items() if cells.poses} or left
    kinds: dict[frozenset[str], dict[str, Cells]] = {}
    for name, cells in left.items():
        kinds.setdefault(frozenset(map(plain, cells.frame.columns)), {})[name] = cells
    chosen = max(kinds.values(), key=_rows)
    if _rows(chosen) < _MAIN_SHARE * _rows(left):
        raise InputError(
            f"{origin} holds several tables: {_described(left)}. "
            f"Choose with {quoted('--set', 'data.table=' + next(iter(chosen)))}"
        )
    notices = [f"Tables with the same columns are a sequence each: {listed(chosen)}."]
    notices = notices if len(chosen) > 1 else []
    if not asked and (others := {name: tables[name] for name in tables if name not in chosen}):
        notices.append(f"Further tables are skipped: {_described(others)}. data.table names one.")
    return {name: cells.noting(*notices) for name, cells in chosen.items()}


def is_called(name: str, asked: str) -> bool:
    """Match a path, any step of it, or a pattern with *."""
    return plain(asked) in map(plain, (name, *name.split("/"))) or fnmatchcase(name, asked)


def _rows(tables: dict[str, Cells]) -> int:
    return sum(cells.frame.height for cells in tables.values())


def _described(tables: dict[str, Cells]) -> str:
    described = [
        f"'{name}' ({cells.frame.height:,} rows from row {cells.rows[0]}: "
        f"{listed(cells.frame.columns)})"
        for name, cells in list(tables.items())[:_MOST_DESCRIBED]
    ]
    return ", ".join(described) + ", …" * (len(tables) > _MOST_DESCRIBED)
