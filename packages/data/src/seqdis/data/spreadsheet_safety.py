"""The quotation mark that keeps a spreadsheet from running text as a formula."""

import polars as pl

# Text that already has such marks gets one more, so that taking one away is always right.
_FORMULA = r"'*[=+\-@\t\r]"
# A plain signed number is harmless, and is left alone.
_NUMBER = r"^[+\-]\d+(\.\d+)?$"


def guarded(texts: pl.Series) -> pl.Series:
    if not (risky := texts.str.contains(f"^{_FORMULA}")).any():
        return texts
    risky &= ~texts.str.contains(_NUMBER)
    return ("'" + texts).zip_with(risky, texts).alias(texts.name)


def unguarded(texts: pl.Series) -> pl.Series:
    if not texts.str.starts_with("'").any():
        return texts
    return texts.str.replace(f"^'({_FORMULA})", "$1")
