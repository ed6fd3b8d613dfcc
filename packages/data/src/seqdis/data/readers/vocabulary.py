"""What the name of a column suggests. Its values decide."""

import re
import unicodedata
from functools import lru_cache

SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("hour", "hours"), 3600.0),
}
# After another name, these are as likely a height or a heart rate.
_ONLY_OF_CLOCKS = {"h": 3600.0, "hr": 3600.0, "hrs": 3600.0, "d": 86_400.0, "days": 86_400.0}
UNIT = re.compile(rf"[\s_]*[\s_(\[（]({'|'.join(SECONDS_IN)})[)\]）]?\s*$", re.IGNORECASE)

FRAMES = frozenset({"frame", "frames", "fnum", "frameidx", "framenum", "framenumber", "frameno"})
# These may stand still for some rows, and so may a name that ends as an index.
INDICES = frozenset({"index", "idx", "counter"})
CLOCKS = FRAMES | {
    *("time", "times", "timestamp", "timestamps", "datetime", "ts", "elapsed", "clock"),
    *("uptime", "unix", "utc", "epoch", "date", "year", "month", "day", "timer", "clk"),
    *("timecode", "countdown"),
    *(unit for unit in SECONDS_IN if len(unit) > 3),
}
# These go up in every row.
COUNTERS = frozenset(
    {
        *INDICES,
        *("sample", "samples", "packet", "tick", "ticks", "step"),
        *("timestep", "line", "row", "record", "number", "no", "nr", "iteration", "scan"),
        *("seq", "sequence", "cnt", "slice"),
    }
)
_QUANTITIES = frozenset(
    {
        *("position", "pos", "distance", "displacement", "odometer", "angle"),
        *("phase", "heading", "height", "depth", "altitude", "latitude", "longitude", "speed"),
        *("velocity", "temperature", "temp", "pressure", "voltage", "force", "load", "steps"),
        *("elevation", "ramp", "signal", "level"),
        *(axis + word for axis in "xyz" for word in ("position", "rotation")),
    }
)
LABELS = frozenset(
    {
        *("label", "labels", "class", "activity", "behavior", "behaviour", "annotation", "state"),
        *("gesture", "action", "stage", "category", "target", "regime", "condition"),
    }
)
IDS = frozenset({"id", "uid", "uuid", "identifier"})
_NAMING = {*IDS, "index", "idx", "number", "num", "no", "nr", "n", "name", "local"}
COUNTDOWNS = frozenset({"remaining", "countdown"})
# How sure a tracker is of a point, and what else it says of its own work.
SCORES = (
    *("likelihood", "score", "confidence", "conf", "probability", "prob"),
    *("visibility", "visible"),
)
DIAGNOSTICS = frozenset(
    {
        *(*SCORES, "error", "err", "quality", "residual", "ncams", "uncertainty", "rmse"),
        *("success", "valid", "validity", "presence", "missing", "occluded", "interpolated"),
    }
)


@lru_cache(maxsize=2**14)
def words(name: str) -> tuple[str, ...]:
    """Split "SampleTimeFine_2" into sample, time, fine and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return tuple(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def stem(name: str) -> str:
    """Take off the words that only say that a column names something: "Track n°" is "track"."""
    own = list(words(name))
    while len(own) > 1 and own[-1] in _NAMING:
        own.pop()
    return "".join(own)


def seconds_in(name: str) -> float | None:
    """Return the seconds in a unit that a name mentions. A short one stands last or in brackets."""
    own = words(name)
    bracketed = re.findall(r"[(\[](\w+)[)\]]", name.casefold())
    units = (*own[-1:], *bracketed, *(word for word in own if len(word) > 3))
    known = SECONDS_IN | (_ONLY_OF_CLOCKS if len(own) > 1 and mentions(name, CLOCKS) else {})
    return next((known[word] for word in units if word in known), None)


def names_a_quantity(name: str) -> bool:
    """Whether a steady rise under this name was measured: pos_x was, POSITION_T was not."""
    *_, last = "", *filter(str.isalpha, words(name))
    plain_value = last == "value" and words(name)[0] != "x"
    return last in ("x", "y", "z") or plain_value or (mentions(name, _QUANTITIES) and last != "t")


def mentions(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))
