"""Numbers as people and spreadsheets write them."""

from collections.abc import Iterable

import polars as pl

from seqdis.data.readers.cells import MISSING, Cells

_SIGN = r"^[+\-−]?"
_EITHER = _SIGN + r"[1-9]\d{0,2},\d{3}$"
_DECIMAL_COMMA = _SIGN + r"(\d*|\d{1,3}([.\s]\d{3})+),\d+([eE][+\-]?\d+)?$"
_GROUPED_BY_COMMAS = _SIGN + r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_GROUPED_BY_POINTS = _SIGN + r"[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_GROUPED_BY_SPACES = _SIGN + r"\d{1,3}(\s\d{3})+([.,]\d*)?$"
_HAS_POINT = r"^[\s+\-−]*\d*\.\d[\d.eE+\-]*\s*$"
_SAMPLED = 100
_DECIMAL_POINT = _SIGN + r"\d*\.\d+([eE][+\-]?\d+)?$"


def has_decimal_commas(cells: Cells, columns: Iterable[str]) -> bool:
    """Decide for a whole table what a comma means. If only 1,234 could tell, refuse."""
    columns = list(columns)
    texts = [name for name in columns if cells.commas and cells.frame[name].dtype == pl.String]
    if not any(cells.frame[name].str.contains(",", literal=True).any() for name in texts):
        return cells.separator in (";", "\t") and _points_group_thousands(cells, columns)
    commas = points = 0
    doubtful = None
    for name in texts:
        text = cells.text(name)
        either = text.str.contains(_EITHER)
        commas += int((text.str.contains(_DECIMAL_COMMA) & ~either).sum())
        decimal = text.str.contains(_DECIMAL_POINT) & ~text.str.contains(_GROUPED_BY_POINTS)
        points += int((decimal | (text.str.contains(_GROUPED_BY_COMMAS) & ~either)).sum())
        if doubtful is None and either.any():
            doubtful = name, either.arg_true()[0]
    if commas or points or doubtful is None:
        return commas > points
    if cells.separator == ";":
        return True
    name, index = doubtful
    raise cells.refusal(
        index,
        name,
        f"the comma in '{cells.text(name)[index]}' may mark decimals or thousands. "
        "Save the numbers with decimal points and no marks between thousands.",
    )


def _points_group_thousands(cells: Cells, columns: list[str]) -> bool:
    """Whether every point is as in 1.024, beside a 998 that has no decimals."""
    mixed = False
    for rows in (_SAMPLED, None):
        for text in (cells.frame[name][:rows] for name in columns):
            if text.dtype != pl.String or not text.str.contains(_HAS_POINT).any():
                continue
            grouped = text.str.contains(_GROUPED_BY_POINTS)
            if (text.str.contains(_HAS_POINT) & ~grouped).any():
                return False
            mixed |= text.str.contains(_SIGN + r"[1-9]\d\d$").any()
    return mixed


def to_numbers(cells: Cells, column: str, decimal_comma: bool, *, needed: bool) -> pl.Series | None:
    """Return floats, null where missing, or None for a column that is mostly not numbers.

    A stray word among numbers is refused, and so is any word in a column that is `needed`.
    """
    source = cells.frame[column]
    if source.dtype.is_numeric() or source.dtype == pl.Null:
        return _finite(source.cast(pl.Float64))
    if source.dtype != pl.String and not needed:
        return None
    if source.dtype == pl.String and not decimal_comma:
        numbers = source.cast(pl.Float64, strict=False)
        if numbers.null_count() == source.null_count():
            return _finite(numbers)
    text = cells.text(column)
    if needed and (flags := text.str.to_lowercase()).is_in(["true", "false"]).all():
        return (flags == "true").cast(pl.Float64)
    numbers = standardised(text, decimal_comma).cast(pl.Float64, strict=False)
    words = (numbers.is_null() & ~text.str.to_lowercase().is_in(MISSING)).arg_true()
    if words.is_empty():
        return _finite(numbers)
    if not needed and len(words) > numbers.count():
        return None
    raise cells.refusal(
        words[0],
        column,
        f"'{text[words[0]][:40]}' is not a number. Correct or empty the cell, "
        "or name other columns with --channels.",
    )


def needed_numbers(cells: Cells, column: str, decimal_comma: bool) -> pl.Series:
    numbers = to_numbers(cells, column, decimal_comma, needed=True)
    assert numbers is not None
    return numbers


def standardised(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """Write numbers with a minus in front, a decimal point and nothing between thousands."""

    def without(mark: str, grouped: str) -> pl.Series:
        return text.str.replace_all(mark, "").zip_with(text.str.contains(grouped), text)

    text = text.str.strip_chars_end(";").str.replace(r"^(-?)[$€£]\s?|\s?[%$€£]$", "${1}")
    text = text.str.replace(r"^\(([\d.,\s]+)\)$|^([\d.,\s]+)-$", "-${1}${2}")
    text = without(r"\s", _GROUPED_BY_SPACES)
    if not decimal_comma:
        text = without(",", _GROUPED_BY_COMMAS)
    else:
        # A column that has a plain 0.5 was written with points, whatever the others have.
        if not (text.str.contains(_DECIMAL_POINT) & ~text.str.contains(_GROUPED_BY_POINTS)).any():
            text = without(r"\.", _GROUPED_BY_POINTS)
        text = text.str.replace(",", ".", literal=True)
    return text.str.replace("−", "-", literal=True)


def _finite(numbers: pl.Series) -> pl.Series:
    return numbers if numbers.is_finite().all() else numbers.set(~numbers.is_finite(), None)
