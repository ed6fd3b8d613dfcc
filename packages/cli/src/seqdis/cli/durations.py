"""Lengths of time, as options give them."""

import re

from seqdis.core import InputError
from seqdis.data.readers.vocabulary import SECONDS_IN

_UNITS = SECONDS_IN | {"h": 3600.0, "d": 86_400.0}


def parse_duration(text: str | float, flag: str, *, signed: bool = False) -> tuple[float, bool]:
    """Read "5min" or "30 s" as seconds, and a bare number as steps. Tell whether it is seconds."""
    found = re.fullmatch(r"([+-]?\d*\.?\d+)\s*(\D*)", str(text).strip())
    if not found or found[2] not in (*_UNITS, "", "steps") or (float(found[1]) < 0 and not signed):
        raise InputError(f"{flag} takes a length such as 5min, 30s or 500steps, not '{text}'.")
    return float(found[1]) * _UNITS.get(found[2], 1), found[2] in _UNITS
