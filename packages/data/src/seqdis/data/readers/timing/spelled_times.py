"""Times that no format of dates describes."""

import numpy as np
import polars as pl

from seqdis.core.data.sequences import Array

_TRIED_CELLS = 50
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_PARTS = r"^(.*\d:\d\d?:\d\d?)[:;](\d{1,3})(?:\.\d+)?$"
_ZONE_NAME = r"(:\d\d[\d:.+\-\s]*?(?: ?[AP]M)?) ?(?:[A-Z]{3,5}|[A-Z]\w+/[\w/]+)\b"
_DURATION = r"^(?:(\d{1,6}) days?,? )?(\d{1,6}):(\d\d):(\d\d(?:\.\d+)?)$"


def plainly(text: pl.Series) -> pl.Series:
    """Take off quotation marks and names of zones, and write parts of a second after a point."""
    if text.head(_TRIED_CELLS).str.contains(r"[',\[(]|[A-Za-z]{3}").any():
        text = text.str.strip_chars("'[]").str.replace(r"(:\d\d),(\d)", "${1}.${2}")
        text = text.str.replace(r"\s*[(\[].*", "").str.replace(_ZONE_NAME, "${1}")
        text = text.str.replace(r"(:.*[+\-])(\d(:\d\d)?)$", "${1}0${2}")
    if not text.head(1).str.contains(_PARTS).all():
        return text
    seconds, parts = text.str.extract_groups(_PARTS).struct.unnest()
    count = parts.cast(pl.Int64, strict=False)
    # A fourth number counts milliseconds or, in a timecode, the frames of a second.
    whole = 1000 if (parts.str.len_chars() == 3).any() else count.fill_null(0).to_numpy().max() + 1
    return (seconds + "." + (count * 10**6 // whole).cast(pl.String).str.zfill(6)).fill_null(text)


def compact_dates(numbers: Array) -> Array | None:
    """Return microseconds, if every number is a date of our age, such as 202403151030."""
    first, last = str(numbers.min()), str(numbers.max())
    if len(first) != len(last) or len(first) not in _COMPACT or not "195" < first < last < "21":
        return None
    text = pl.Series(numbers).cast(pl.String)
    dates = text.str.to_datetime(_COMPACT[len(first)], time_unit="us", strict=False)
    return None if dates.null_count() else dates.dt.epoch("us").to_numpy()


def durations(text: pl.Series) -> Array | None:
    """Return seconds, if every cell is a span such as "1 days 02:00:00.5" or "26:00:00"."""
    fields = text.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64, strict=False)
    days, hours, _, seconds = fields
    if seconds.null_count() or not (days.count() or (hours > 23).any()):
        return None
    return fields.fill_null(0).to_numpy() @ np.array([86_400, 3600, 60, 1])
