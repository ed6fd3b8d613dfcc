"""Workbooks. Each sheet is read as the text table that it shows."""

import io
import zipfile
from functools import partial
from pathlib import Path

import fastexcel
import polars as pl

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.text.delimited import parse_delimited

# A clock time or a span is stored as a moment so long after day 0, and a date as its midnight.
_DATE = r"^\d{4}-\d\d-\d\d "
_FIRST_DAY, _SECOND_YEAR, _LONGEST_SPAN = "1900", "1901", "1910"
_MIDNIGHT = " 00:00:00"


def excel_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    sheets = sheet_texts(path)
    longest = max((text.count("\n") for text in sheets.values()), default=0)
    tables: dict[str, Cells] = {}
    notices = []
    for name, text in sheets.items():
        lines = io.StringIO(text, newline=None)
        try:
            own = parse_delimited(lines, f"{path}, sheet '{name}'", config.min_likelihood)
        except InputError as error:
            if text.count("\n") == longest or name == config.table:
                raise
            notices.append(f"Skipped: {error}")
            continue
        tables |= {name if len(own) == 1 else f"{name}/{n}": cells for n, cells in own.items()}
    return {name: cells.noting(*notices) for name, cells in tables.items()}


def sheet_texts(path: Path) -> dict[str, str]:
    """Return each sheet that is not empty as tab-separated text."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, size=sum(entry.file_size for entry in archive.infolist()))
    book = fastexcel.read_excel(path.read_bytes())
    sheets = {}
    for name in book.sheet_names:
        load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
        texts = load(dtypes="string")
        check_size(path, rows=texts.height, columns=texts.width)
        if texts.height and texts.width:
            others = load(dtypes="float").to_polars(), load(dtypes="duration").to_polars()
            columns = zip(texts.to_polars(), *others, strict=True)
            frame = pl.DataFrame([_shown(*readings) for readings in columns])
            sheets[name] = frame.write_csv(separator="\t", include_header=False)
    return sheets


def _shown(text: pl.Series, number: pl.Series, span: pl.Series) -> pl.Series:
    """As text, a number has nine decimals at most. So its own digits replace that."""
    rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
    text = number.cast(pl.String).zip_with(rounded, text)
    dated = text.str.contains(_DATE).fill_null(False)
    if not dated.any():
        return text
    dates = text.filter(dated)
    # A series of real dates may begin in 1900, but does not mostly lie in it.
    if (dates < _FIRST_DAY).any() or 2 * (dates < _SECOND_YEAR).sum() > len(dates):
        hours = span.dt.total_hours().cast(pl.String).str.zfill(2)
        clock = hours + text.str.slice(len("1900-01-01 00"))
        return clock.zip_with(dated & (text < _LONGEST_SPAN), text)
    return text.str.strip_suffix(_MIDNIGHT) if dates.str.ends_with(_MIDNIGHT).all() else text
