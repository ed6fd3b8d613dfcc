"""Results as tables and as NumPy archives."""

import io
import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.core.data.tabular import Tabular, columns_in_pieces
from seqdis.data.spreadsheet_safety import guarded

_SHEET_ROWS = 2**20
_DATES = "yyyy-mm-dd hh:mm:ss.000"


def write_csv(result: object, path: Path, separator: str = ",") -> None:
    pieces = _pieces(result)
    # polars takes no path that is not Unicode.
    with path.open("wb") as file:
        for index, table in enumerate(pieces):
            _spreadsheet_safe(table).write_csv(file, include_header=not index, separator=separator)


def write_tsv(result: object, path: Path) -> None:
    write_csv(result, path, "\t")


def delimited_text(columns: dict[str, Array], *, header: bool = False) -> str:
    """Return rows as `write_csv` writes them."""
    return _spreadsheet_safe(_table(columns)).write_csv(include_header=header)


def write_parquet(result: object, path: Path) -> None:
    first = next(rest := _pieces(result))
    source = register_io_source(lambda *_: chain([first], rest), schema=first.schema)
    try:
        with path.open("wb") as file:
            source.sink_parquet(file)
    except pl.exceptions.ComputeError as error:
        # polars reports a full disk as a fault of the format.
        if code := re.search(r"os error (\d+)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
        raise


def write_xlsx(result: object, path: Path) -> None:
    from xlsxwriter import Workbook

    pieces: list[pl.DataFrame] = []
    for piece in _pieces(result):
        pieces.append(piece)
        if sum(map(len, pieces)) >= _SHEET_ROWS:
            raise InputError(f"a sheet holds under {_SHEET_ROWS:,} rows. Use .csv or .parquet.")
    table, content = pl.concat(pieces), io.BytesIO()
    options = {"in_memory": True, "nan_inf_to_errors": True, "default_date_format": _DATES}
    with Workbook(content, options) as book:
        sheet = book.add_worksheet()
        # Text stays text, where xlsxwriter would make formulas and links of it.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell) if cell[2] else 0)
        for index, row in enumerate(chain([table.columns], table.iter_rows())):
            sheet.write_row(index, 0, row)
    path.write_bytes(content.getvalue())


def _pieces(result: object) -> Iterator[pl.DataFrame]:
    if not isinstance(result, Tabular):
        raise InputError("this result is a picture. Use .gif, .mp4 or .png.")
    return map(_table, columns_in_pieces(result))


def _table(columns: dict[str, Array]) -> pl.DataFrame:
    return pl.DataFrame(columns, nan_to_null=True)


def _spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    safe = table.with_columns(guarded(text) for text in table if text.dtype == pl.String)
    safe.columns = guarded(pl.Series(table.columns)).to_list()
    return safe


def write_npz(result: object, path: Path) -> None:
    if not isinstance(result, Tabular):
        raise InputError("this result is a picture. Use .gif, .mp4 or .png.")
    np.savez_compressed(path, allow_pickle=False, **result.arrays_by_name())
