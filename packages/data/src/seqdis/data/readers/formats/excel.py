"""Workbooks. Each sheet is read as the text table that it shows."""

import io
import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.text.delimited import parse_delimited

# A clock time is stored as a moment of day 0, and a date as its midnight.
_DAY_ZERO = r"^1899-12-3[01] "
_MIDNIGHT = " 00:00:00"


def excel_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    try:
        sheets = _sheets(path)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is cut off, or is not a workbook: {cause}") from error
    longest = max((sheet.height for sheet in sheets.values()), default=0)
    tables: dict[str, Cells] = {}
    notices = []
    for name, sheet in sheets.items():
        text = io.StringIO(sheet.write_csv(separator="\t", include_header=False), newline=None)
        try:
            own = parse_delimited(text, f"{path}, sheet '{name}'", config.min_likelihood)
        except InputError as error:
            if sheet.height == longest or name == config.table:
                raise
            notices.append(f"Skipped: {error}")
            continue
        tables |= {name if len(own) == 1 else f"{name}/{n}": cells for n, cells in own.items()}
    return {name: cells.noting(*notices) for name, cells in tables.items()}


def _sheets(path: Path) -> dict[str, pl.DataFrame]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, size=sum(entry.file_size for entry in archive.infolist()))
    book = fastexcel.read_excel(path.read_bytes())
    sheets = {}
    for name in book.sheet_names:
        texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        check_size(path, rows=texts.height, columns=texts.width)
        if texts.height and texts.width:
            floats = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
            columns = zip(texts.to_polars(), floats.to_polars(), strict=True)
            sheets[name] = pl.DataFrame([_shown(*both) for both in columns])
    return sheets


def _shown(text: pl.Series, number: pl.Series) -> pl.Series:
    """As text, a number has nine decimals at most. So its own digits replace that."""
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    text = number.cast(pl.String).zip_with(rounded, text).str.replace(_DAY_ZERO, "")
    dates = text.filter(text.str.contains(r"^\d{4}-\d\d-\d\d "))
    return text.str.strip_suffix(_MIDNIGHT) if dates.str.ends_with(_MIDNIGHT).all() else text
