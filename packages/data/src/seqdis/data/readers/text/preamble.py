"""The rate, where the lines above a table state it."""

import math
import re
from itertools import pairwise

from seqdis.data.readers.timing.times import epoch_tick
from seqdis.data.readers.vocabulary import FRAMES, mentions, seconds_in

_NUMBER = r"(?P<number>\d+(?:[.,]\d+)?(?:e[+\-]?\d+)?)(?![\d:/.,]?\d)"
_THEN = r"[\s\"']*(?:[(\[](?P<before>[\w:/]*)[)\]])?[\s:=]*"
_AFTER = r"\s*(?P<after>[^\W\d]*)"
_RATE = r"[\s_]?(?:rate|freq(?:uency)?)(?:_hz)?"
# The likeliest first: what was written out counts before what was captured.
_RATES = tuple(
    re.compile(rf"(?<![a-z])(?:{key}){_THEN}{_NUMBER}{_AFTER}", re.IGNORECASE)
    for key in (
        rf"(?:export[\s_]frame|export|output|data){_RATE}",
        rf"(?:sampl[a-z]*|frame|update|acquisition|measurement|recording){_RATE}|fps|fs|srate",
        rf"^\W*{_RATE}",
    )
)
_INTERVAL = re.compile(
    rf"(?:^\W*(?:delta[\s_]?[xt]|dt|interval)|(?:sampl[a-z]*|epoch)[\s_]?(?:interval|period|length))"
    rf"{_THEN}(?:(?P<clock>\d\d:\d\d:\d\d)|{_NUMBER}{_AFTER})",
    re.IGNORECASE,
)
_PER_SAMPLE = re.compile(rf"{_NUMBER}{_AFTER}(?P<before>)(?P<clock>) ?/ ?(?:sample|frame)\b")
_AT = re.compile(rf"\bat {_NUMBER} ?(?:hz|fps)\b", re.IGNORECASE)
_FILTER = re.compile(r"(pass|notch|cut.?off|filter\w*)\W+at\b", re.IGNORECASE)
_RATE_NAME = re.compile(rf"(data|sampl[a-z]*|frame)?{_RATE}|fps", re.IGNORECASE)
_FASTEST = 1e7


def stated_rate(rows: list[list[str]], names: list[str]) -> float | None:
    """Return the steps per second that `rows` state of the table with these column `names`."""
    lines = [" ".join(filter(None, row))[:1000] for row in rows]
    for row, below in pairwise(rows):
        pairs = zip(row, below, strict=False)
        lines += [f"{key} {value}" for key, value in pairs if _RATE_NAME.fullmatch(key)]
    found = [_per_second(m) for key in _RATES for line in lines if (m := key.search(line))]
    for key in (_INTERVAL, _PER_SAMPLE):
        found += [_per_interval(match) for line in lines if (match := key.search(line))]
    plain = [line for line in lines if not _FILTER.search(line)]
    found += [_number(match) for line in plain if (match := _AT.search(line))]
    # Above a table of frames, a number that stands alone below a title is their rate.
    if any(mentions(name, FRAMES) for name in names):
        titled = (line for title, line in pairwise(lines) if title.replace(" ", "").isalpha())
        found += [float(line) for line in titled if line.isdecimal()]
    return next((rate for rate in found if 0 < rate <= _FASTEST), None)


def rate_below_start(rows: list[list[str]]) -> float | None:
    """Return the rate, if every column of three rows has a moment, one rate and then data."""
    if len(rows) < 3:
        return None
    start, rate, first = ({_value(cell) for cell in row if cell} for row in rows)
    if start == {math.inf} and math.inf not in first and len(rate) == 1:
        return next((own for own in rate if 0 < own <= _FASTEST), None)
    return None


def _value(cell: str) -> float:
    """Return a number, infinity for a moment of our age, or else 0."""
    if re.match(r"\d{4}-\d\d-\d\d.\d\d:", cell):
        return math.inf
    try:
        value = float(re.sub(r"[.,\s](?=\d{3}\b)(?=.*[.,])", "", cell).replace(",", "."))
    except ValueError:
        return 0
    return math.inf if epoch_tick(value) else value


def _number(match: re.Match[str]) -> float:
    return float(match["number"].replace(",", "."))


def _per_second(match: re.Match[str]) -> float:
    unit = (match["before"] or match["after"]).lower()
    return _number(match) * 1000 if unit == "khz" else _number(match) / (seconds_in(unit) or 1)


def _per_interval(match: re.Match[str]) -> float:
    if match["clock"]:
        hours, minutes, rest = map(int, match["clock"].split(":"))
        seconds = 3600.0 * hours + 60 * minutes + rest
    else:
        seconds = _number(match) * (seconds_in(match["before"] or match["after"]) or 1)
    return 1 / seconds if seconds else 0
