"""Results as tables."""

from pathlib import Path

import polars as pl

from seqdis.core import InputError
from seqdis.core.data.tabular import Tabular
from seqdis.data.spreadsheet_safety import guarded


def write_csv(result: object, path: Path) -> None:
    table = _table(result)
    table = table.with_columns(guarded(text) for text in table if text.dtype == pl.String)
    table.columns = guarded(pl.Series(table.columns)).to_list()
    # polars takes no path that is not Unicode.
    with path.open("wb") as file:
        table.write_csv(file)


def write_parquet(result: object, path: Path) -> None:
    with path.open("wb") as file:
        _table(result).write_parquet(file)


def _table(result: object) -> pl.DataFrame:
    if not isinstance(result, Tabular):
        raise InputError("this result is a picture. Use .gif, .mp4 or .png.")
    return pl.DataFrame(result.columns(), nan_to_null=True)
