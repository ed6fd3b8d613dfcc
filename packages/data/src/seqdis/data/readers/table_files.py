"""Cells from a text table, a Parquet file or a data frame."""

import io
from pathlib import Path
from typing import Any

import polars as pl

from seqdis.core import InputError
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.delimited import parse_delimited, read_delimited

DATA_FRAME = "The data frame"


def file_cells(path: Path, min_likelihood: float = 0) -> Cells:
    try:
        check_size(path, size=path.stat().st_size)
        if path.suffix.lower() != ".parquet":
            return read_delimited(path, min_likelihood)
        with path.open("rb") as file:
            scan = pl.scan_parquet(file)
            rows = scan.select(pl.len()).collect().item()
            check_size(path, rows=rows, columns=len(scan.collect_schema()))
            return _typed(scan.collect(), str(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is cut off, or is not a Parquet file: {cause}") from error


def frame_cells(frame: Any, min_likelihood: float) -> Cells:
    """Take a frame of polars or pandas. The index of pandas counts if it is named, or is dates."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    check_size(DATA_FRAME, rows=frame.shape[0], columns=frame.shape[1])
    if isinstance(frame, pl.DataFrame):
        return _typed(frame, DATA_FRAME)
    if frame.index.dtype.kind == "M" and frame.index.name is None:
        frame = frame.rename_axis("time")
    # DeepLabCut's frames have several levels of columns, and the frame number as their index.
    index = any(frame.index.names) or frame.columns.nlevels > 1
    text = frame.to_csv(index=index)
    return parse_delimited(io.StringIO(text, newline=None), DATA_FRAME, min_likelihood)


def _typed(frame: pl.DataFrame, origin: str) -> Cells:
    if frame.is_empty():
        raise InputError(f"{origin} has no rows of data.")
    # pandas stores an index without a name under this one.
    frame = frame.drop("__index_level_0__", strict=False)
    return Cells(frame=frame, rows=pl.int_range(1, frame.height + 1, eager=True), origin=origin)
