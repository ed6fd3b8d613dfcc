"""Results as tables."""

from pathlib import Path

import polars as pl

from seqdis.core import InputError
from seqdis.core.data.tabular import Tabular

# What a spreadsheet would run as a formula. A plain signed number is harmless, and is left alone.
_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+\-]\d+(\.\d+)?$"


def write_csv(result: object, path: Path) -> None:
    table = _table(result)
    table = table.with_columns(_as_text(text) for text in table if text.dtype == pl.String)
    table.columns = _as_text(pl.Series(table.columns)).to_list()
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


def _as_text(texts: pl.Series) -> pl.Series:
    risky = texts.str.contains(_FORMULA) & ~texts.str.contains(_NUMBER)
    return ("'" + texts).zip_with(risky, texts).alias(texts.name)
