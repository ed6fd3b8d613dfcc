"""The tables of a file of any format or of a data frame, and which of them are read."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed, plain
from seqdis.core.pass_progress import tell_progress
from seqdis.core.shell import quoted
from seqdis.data.readers.cells import PIECE_CELLS, Cells, check_size, unique_names
from seqdis.data.readers.components import WORKBOOK_SUFFIXES
from seqdis.data.readers.formats.choice import format_of, format_tables, refusing_damage
from seqdis.data.readers.text.decoding import decoded
from seqdis.data.readers.text.delimited import delimited_pieces, parse_delimited, read_delimited
from seqdis.data.readers.text.records import is_among, parse_records

DATA_FRAME = "The data frame"
MAX_BYTES_READ_WHOLE = 2**23
# Beside a table with this share of the rows, the others are settings and summaries.
_MAIN_SHARE = 0.8
_MAX_DESCRIBED = 8


def file_records(path: Path, encoding: str, names: Collection[str]) -> Cells:
    """Return the table of a file about the recordings, which has some of these `plain` names."""
    with _refusing(path):
        check_size(path, size=path.stat().st_size)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            from seqdis.data.readers.formats.excel import sheet_texts

            with refusing_damage(path, "a workbook"):
                sheets, tables = sheet_texts(path), []
            for sheet, text in sheets.items():
                origin = f"{path}, sheet '{sheet}'" if len(sheets) > 1 else str(path)
                with suppress(InputError):
                    tables.append(parse_records(io.StringIO(text, newline=None), origin, names))
        elif format_of(path) or path.suffix.lower() == ".parquet":
            config = TableConfig(source=str(path), encoding=encoding, min_likelihood=0)
            tables = list(file_tables(path, config, as_labels=True).values())
        else:
            with path.open("rb") as raw, decoded(raw, path, encoding) as file:
                return parse_records(file, str(path), names)
    if not tables:
        raise InputError(f"{path} holds no table.")
    best = max(
        tables, key=lambda one: (sum(is_among(n, names) for n in one.frame.columns), len(one.rows))
    )
    # BORIS writes a sheet for each observation.
    alike = (cells for cells in tables if cells.frame.schema == best.frame.schema)
    return reduce(lambda above, cells: cells.below(above), alike)


def file_tables(path: Path, config: TableConfig, *, as_labels: bool = False) -> dict[str, Cells]:
    with _refusing(path):
        if form := format_of(path, as_labels=as_labels):
            return format_tables(form, path, config)
        check_size(path, size=path.stat().st_size)
        if path.suffix.lower() != ".parquet":
            return read_delimited(path, config)
        with path.open("rb") as file:
            scan = pl.scan_parquet(file)
            rows = scan.select(pl.len()).collect().item()
            check_size(path, rows=rows, columns=len(scan.collect_schema()))
            return {"1": _typed(scan.collect(), str(path))}


def is_read_in_pieces(path: Path) -> bool:
    with _refusing(path):
        return not format_of(path) and path.stat().st_size > MAX_BYTES_READ_WHOLE


def file_pieces(path: Path, config: TableConfig) -> Iterator[Cells]:
    """Yield the rows of a text or Parquet file, some at a time."""
    with _refusing(path):
        if path.suffix.lower() != ".parquet":
            yield from delimited_pieces(path, config)
            return
        with path.open("rb") as file:
            scan = pl.scan_parquet(file)
            rows, columns = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        check_size(path, columns=columns)
        count = max(1, rows * columns // PIECE_CELLS)
        for first, stop in pairwise(rows * index // count for index in range(count + 1)):
            # polars maps the file, and keeps what it has read of it until the scan is dropped.
            with path.open("rb") as file:
                frame = pl.scan_parquet(file).slice(first, stop - first).collect()
            yield _typed(frame, str(path), first)
            tell_progress("Reading", stop / rows)


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is cut off, or is not a Parquet file: {cause}") from error


def frame_cells(frame: Any, min_likelihood: float, origin: str = DATA_FRAME) -> Cells:
    """Take a frame of polars or pandas."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    check_size(origin, rows=frame.shape[0], columns=frame.shape[1])
    if isinstance(frame, pl.DataFrame):
        return _typed(frame, origin)
    if "coords" in frame.columns.names:
        # DeepLabCut's, with the frame number as its index.
        text = io.StringIO(frame.to_csv(), newline=None)
        return parse_delimited(text, origin, min_likelihood).popitem()[1]
    if frame.empty:
        raise InputError(f"{origin} has no rows of data.")
    if any(getattr(cell, "ndim", 0) for cell in frame.head(1).to_numpy().ravel()):
        # As text, an array would be rounded and shortened.
        frame = frame.map(lambda cell: cell.ravel().tolist() if getattr(cell, "ndim", 0) else cell)
    titles = (name if isinstance(name, tuple) else (name,) for name in frame.columns)
    names = [*_index_names(frame.index), *("_".join(map(str, own)).strip("_ ") for own in titles)]
    # Through text because polars needs pyarrow to convert any column but one of NumPy.
    header = ",".join(map(str, range(len(names))))
    rows = pl.read_csv(f"{header}\n{frame.to_csv(header=False)}".encode(), infer_schema=False)
    kept = [place for place, name in enumerate(names) if name and not name.startswith("Unnamed: ")]
    titled = zip(unique_names(names[place] for place in kept), rows[:, kept], strict=True)
    return Cells.typed(pl.DataFrame(dict(titled)), origin)


def _index_names(index: Any) -> list[str]:
    """A level counts if it has a name, holds times, or is the keys of `pandas.concat`."""
    kinds = [index.get_level_values(level).dtype.kind for level in range(index.nlevels)]
    usual = ["time" if kind in "Mm" else "" for kind in kinds]
    usual[0] = usual[0] or "sequence" * (index.nlevels > 1)
    return [
        own if name is None else str(name) for name, own in zip(index.names, usual, strict=True)
    ]


def _typed(frame: pl.DataFrame, origin: str, rows_before: int = 0) -> Cells:
    # pandas stores an index without a name under this one.
    return Cells.typed(frame.drop("__index_level_0__", strict=False), origin, rows_before)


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
        for name, cells in list(tables.items())[:_MAX_DESCRIBED]
    ]
    return ", ".join(described) + ", …" * (len(tables) > _MAX_DESCRIBED)
