"""Results as tables."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from seqdis.core import InputError
from seqdis.core.data.tabular import Tabular, columns_in_pieces
from seqdis.data.spreadsheet_safety import guarded


def write_csv(result: object, path: Path) -> None:
    tables = _tables(result)
    # polars takes no path that is not Unicode.
    with path.open("wb") as file:
        for index, table in enumerate(tables):
            safe = table.with_columns(guarded(text) for text in table if text.dtype == pl.String)
            safe.columns = guarded(pl.Series(table.columns)).to_list()
            safe.write_csv(file, include_header=not index)


def write_parquet(result: object, path: Path) -> None:
    first = next(rest := _tables(result))
    source = register_io_source(lambda *_: chain([first], rest), schema=first.schema)
    with path.open("wb") as file:
        source.sink_parquet(file)


def _tables(result: object) -> Iterator[pl.DataFrame]:
    if not isinstance(result, Tabular):
        raise InputError("this result is a picture. Use .gif, .mp4 or .png.")
    return (pl.DataFrame(columns, nan_to_null=True) for columns in columns_in_pieces(result))
