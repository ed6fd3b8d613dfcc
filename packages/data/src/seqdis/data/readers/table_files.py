"""The tables of a file of any format, or of a data frame."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.pass_progress import tell_progress
from seqdis.data.readers.cells import PIECE_CELLS, Cells, check_size
from seqdis.data.readers.formats.choice import format_of, format_tables
from seqdis.data.readers.formats.damage import refusing_damage
from seqdis.data.readers.text.decoding import decoded
from seqdis.data.readers.text.delimited import delimited_pieces, parse_delimited, read_delimited
from seqdis.data.readers.text.records import is_among, parse_records

DATA_FRAME = "The data frame"
MOST_BYTES_READ_WHOLE = 2**23
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def file_records(path: Path, encoding: str, names: Collection[str]) -> Cells:
    """Return the table of a file about the recordings, which has some of these `plain` names."""
    with _refusing(path):
        check_size(path, size=path.stat().st_size)
        if path.suffix.lower() in _WORKBOOKS:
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
        return not format_of(path) and path.stat().st_size > MOST_BYTES_READ_WHOLE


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


def frame_tables(frame: Any, min_likelihood: float) -> dict[str, Cells]:
    """Take a frame of polars or pandas. The index of pandas counts if it is named, or is dates."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    check_size(DATA_FRAME, rows=frame.shape[0], columns=frame.shape[1])
    if isinstance(frame, pl.DataFrame):
        return {"1": _typed(frame, DATA_FRAME)}
    if frame.index.dtype.kind == "M" and frame.index.name is None:
        frame = frame.rename_axis("time")
    # DeepLabCut's frames have several levels of columns, and the frame number as their index.
    index = any(frame.index.names) or frame.columns.nlevels > 1
    if any(getattr(cell, "ndim", 0) for cell in frame.head(1).to_numpy().ravel()):
        # As text, an array would be rounded and shortened.
        frame = frame.map(lambda cell: cell.ravel().tolist() if getattr(cell, "ndim", 0) else cell)
    text = frame.to_csv(index=index)
    return parse_delimited(io.StringIO(text, newline=None), DATA_FRAME, min_likelihood)


def _typed(frame: pl.DataFrame, origin: str, rows_before: int = 0) -> Cells:
    # pandas stores an index without a name under this one.
    return Cells.typed(frame.drop("__index_level_0__", strict=False), origin, rows_before)
