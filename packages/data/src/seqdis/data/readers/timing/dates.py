"""Dates, clock times and durations in text, by a given format or one inferred from a cell."""

import re
from itertools import product

import numpy as np
import polars as pl

from seqdis.core.data.sequences import Array
from seqdis.core.shell import quoted
from seqdis.data.readers.cells import Cells

SAMPLED_CELLS = 50
# The day, what separates hours from minutes, and a year that comes last.
_LAYOUTS = tuple(
    map(
        re.compile,
        (
            r"(.*?)(?<!\d)\d\d?(:)\d.*?( \d{4})?",
            r"(\d+\D\d+\D\d+\D)\d\d([\-._])\d\d\2\d\d.*()",
            r"(\d{8}\D)()\d{6}.*()",
        ),
    )
)
_FIELD = re.compile(r"\d+|[A-Za-z]{3,}")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_PARTS = r"^(.*\d:\d\d?:\d\d?)[:;](\d{1,3})(?:\.\d+)?$"
_ZONE_NAME = r"(:\d\d[\d:.+\-\s]*?(?: ?[AP]M)?) ?(?:[A-Z]{3,5}|[A-Z]\w+/[\w/]+)\b"
_DURATION = r"^(?:(\d{1,6}) days?,? )?(\d{1,6}):(\d\d):(\d\d(?:\.\d+)?)$"


def read_dates(cells: Cells, column: str, text: pl.Series, time_format: str | None) -> Array:
    """Return microseconds since 1970. Day and month that could be swapped are refused."""
    example = max(text.head(SAMPLED_CELLS), key=len)
    formats = _as_given(time_format) if time_format else _formats_like(example)
    try:
        readings = {forms[0]: _parsed(text, forms) for forms in formats}
    except pl.exceptions.PolarsError as error:
        cause = f"'{time_format}' is not a format of times: {str(error).splitlines()[0]}"
        raise cells.refusal(0, column, cause) from error
    whole = {form: ticks for form, ticks in readings.items() if not ticks.null_count()}
    if not whole:
        best = min(readings.values(), key=pl.Series.null_count, default=None)
        index = 0 if best is None else best.is_null().arg_true()[0]
        raise cells.refusal(
            index,
            column,
            f"'{cells.text(column)[index][:60]}' is not a number, nor a date in a format that fits "
            f"every row. Give the format, such as {_flag('%d/%m/%Y %H:%M')}",
        )
    (form, ticks), *others = whole.items()
    for other, differently in others:
        # A year of two digits seldom comes first, and never where that turns days into years.
        if other.startswith("%y") and np.ptp(differently.to_numpy()) >= np.ptp(ticks.to_numpy()):
            continue
        if (differing := (ticks != differently).arg_true()).len():
            raise cells.refusal(
                differing[0],
                column,
                f"'{text[differing[0]]}' may have the day or the month first. "
                f"Choose with {_flag(form)} or {_flag(other)}",
            )
    return ticks.to_numpy()


def _flag(form: str) -> str:
    return quoted("--set", f"data.time_format={form}")


def _parsed(text: pl.Series, formats: list[str]) -> pl.Series:
    """Read each cell by the first format that fits it: exports leave out seconds that are 0."""
    ticks = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    for form in formats:
        tried = text.filter(ticks.is_null()).head(SAMPLED_CELLS)
        if tried.str.to_datetime(form, strict=False).count():
            dates = text.str.to_datetime(form, time_unit="us", strict=False)
            ticks = ticks.fill_null(dates.dt.epoch("us"))
    return ticks


def _as_given(form: str) -> list[list[str]]:
    """Read %f and %z as Python does. To polars, %f is a count of nanoseconds."""
    form = re.sub(r"\.%f", "%.f", form).replace("%z", "%#z")
    forms = dict.fromkeys(form.replace("%f", f"%{digits}f") for digits in (3, 6, 9))
    timed = re.search("%-?[HIklTRrXcs+]", form)
    return [[*forms, *([] if timed else (f"{form} {clock}" for clock in _clocks(":")))]]


def _formats_like(example: str) -> list[list[str]]:
    """Return, for each order that the day's fields may have, the formats of its cells."""
    layouts = (layout.fullmatch(example) for layout in _LAYOUTS)
    layout = next(filter(None, layouts), None)
    day, mark, year = layout.groups("") if layout else (f"{example} ", ":", "")
    formats = []
    for form in _day_formats(f"{day}\0{year}"):
        timed = [form.replace("\0", clock) for clock in _clocks(mark)]
        alone = re.sub(".\0", "", form)
        formats.append([*timed, alone] if layout else [alone, *timed])
    return formats


def _clocks(mark: str) -> list[str]:
    clocks = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p")
    return [clock.replace(":", mark) + zone for clock, zone in product(clocks, ("", "%#z"))]


def _day_formats(day: str) -> list[str]:
    fields = [_directive(field) for field in _FIELD.findall(day)]
    dated = "".join(field[-1] if field else "_" for field in fields if field not in ("%a", "%A"))
    # What the numbers of one or two digits may be, in turn.
    orders = {
        "d": [""],
        "Y__": ["md"],
        "__Y": ["dm"] if "." in day else ["dm", "md"],
        "___": ["dmy"] if "." in day else ["dmy", "mdy", "ymd"],
    }.get(dated, {"Y_b": ["d"], "__b": ["dy"]}.get("".join(sorted(dated.replace("B", "b"))), []))
    formats = []
    for order in map(iter, orders):
        own = [field or f"%{next(order)}" for field in fields]
        between = _FIELD.split(day.replace("%", "%%"))
        formats.append("".join(map("".join, zip(between, [*own, ""], strict=True))))
    return formats


def _directive(field: str) -> str:
    """Return "" for a number that may be the day, the month or the year."""
    if field.isdigit():
        return {4: "%Y", 8: "%Y%m%d"}.get(len(field), "")
    short = "%a" if field[:3].lower() in _WEEKDAYS else "%b"
    return short if len(field) == 3 else short.upper()


def normalised(text: pl.Series) -> pl.Series:
    """Take off quotation marks and names of zones, and write parts of a second after a point."""
    if text.head(SAMPLED_CELLS).str.contains(r"[',\[(]|[A-Za-z]{3}").any():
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
