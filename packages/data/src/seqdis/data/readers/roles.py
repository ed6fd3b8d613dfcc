"""Which columns name the sequence, the time and the label."""

import re

import numpy as np
import polars as pl
from attrs import frozen

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, listed, plain
from seqdis.core.data.description import MAX_CLASSES
from seqdis.core.data.sequences import Array
from seqdis.core.errors import suggest
from seqdis.core.registry.listing import natural_order
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.timing.clocks import holds_clock_times, holds_days, is_time_name
from seqdis.data.readers.vocabulary import IDS, LABELS, UNIT, mentions, stem, words

# As `plain` spells them, the likeliest first.
_TIMES = ("time", "timestamp", "datetime", "date", "frame", "frameidx", "frameindex", "t")
_COUNTERS = ("step", "timestep", "sample", "tick", "index")
_LABELS = ("label", "labels", "class")
_OWNERS = ("subject", "participant", "user", "animal", "individual", "session", "recording")
_PARTS = ("trial", "episode", "clip", "track", "series", "seq", "particle")
# Alone, these may as well name what is measured.
_NUMBERED = ("object", "patient", "trajectory", "rollout", "arena", "sequence")
_ENDINGS = ("", "id", "index", "idx", "number", "no")
_SEQUENCES = (*(name + end for name in (*_OWNERS, *_PARTS) for end in _ENDINGS), "sequenceid", "id")
_AROUND_LABELS = {*IDS, "code", "name", "type", "index", "true", "sleep"}

_DECIMAL = r"^\s*[+\-]?\d*[.,]\d"
_WHOLE = r"^\s*[+\-]?\d+([.,]0*)?\s*$"
_SAMPLED = 1000
MAX_LABEL_LENGTH = 200
_SHORTEST_BOUT = 5
_SHORTEST_CYCLE, _LONG_CYCLE = 8, 128


@frozen(kw_only=True)
class Roles:
    """The columns that are not channels.

    Attributes:
        sequence: Several columns name a sequence together.
        unused: Further columns that are called like times, labels or sequences.
        other_ids: Further columns of ids.
        ambiguous: Whether other columns could tell sequences apart, too many to choose from.
    """

    sequence: tuple[str, ...]
    time: str | None
    label: str | None
    group: str | None
    unused: tuple[str, ...]
    other_ids: tuple[str, ...]
    ambiguous: bool
    notices: tuple[str, ...]

    @property
    def columns(self) -> set[str]:
        single = (self.time, self.label, self.group)
        return {*self.sequence, *self.unused, *self.other_ids, *filter(None, single)}


def find_roles(cells: Cells, config: TableConfig, wanted: set[str]) -> Roles:
    """Take the columns that were named, and look for the others by their usual names."""
    columns = cells.frame.columns

    def named(role: str, name: str | None, *, elsewhere: bool = False) -> str | None:
        found = find(name, columns) if name else None
        if name and not found and not elsewhere and role not in config.optional:
            raise InputError(
                f"{cells.origin} has no column '{name}' for --{role}. {suggest(name, columns)}"
            )
        return found

    sequence = [find(config.sequence or "", columns)] if config.sequence else []
    if config.sequence and not sequence[0]:
        sequence = [named("sequence", name) for name in config.sequence.split(",")]
    ids = tuple(filter(None, sequence))
    time = named("time", config.time)
    label = named("label", config.label, elsewhere=bool(config.meta))
    group = named("split-by", config.split_by, elsewhere=bool(config.meta))
    taken = {*wanted, *ids, time, label, cells.individual, *cells.unnamed}
    free = {name: plain(UNIT.sub("", name)) for name in columns if name not in taken}

    def called(usual: tuple[str, ...]) -> list[str]:
        return [name for key in usual for name in free if free[name] == key]

    times, labels = [name for name in called(_TIMES) if not cells.is_empty(name)], called(_LABELS)
    # A column `t` beside a better one is a temperature as likely as a time.
    times = [name for name in times if plain(name) != "t" or (len(times) == 1 and not time)]
    notices = []
    # An empty name says that the table has no such column.
    if not time and times and config.time != "":
        time = _clock_beside(cells, times[0], list(free)) or times[0]
    if config.sequence != "":
        own = (name for name in called(("sequence",)) if not time or not _counts(cells, name, time))
        ids = ids or tuple(own)[:1]
    keys: list[str] = []
    if not ids and config.sequence != "":
        candidates = [name for name in free if name not in (*times, *labels, time)]
        ids = tuple(name for name in candidates if is_id_name(name) and _is_id(cells, name, time))
        if not ids and time:
            keys = _key_columns(cells, candidates, time)
        elif not ids and (counters := called(_COUNTERS)):
            # A counter may also start anew because it wraps, so only words count as ids here.
            keys = _key_columns(cells, list(filter(cells.holds_words, candidates)), counters[0])
        ids = ids or tuple(keys if len(keys) == 1 else ())
        if ids:
            notices.append(f"Sequences are told apart by {listed(ids)}; --sequence changes that.")
    rest = [name for name in free if name not in (*ids, *times, *labels, time, group)]
    if not label and config.label != "":
        label = next((name for name in labels if not _names_rows(cells, name)), None)
    unused = (*times, *labels, *called(("sequence",)))
    return Roles(
        sequence=(*ids, *filter(None, [cells.individual])),
        time=time,
        label=label,
        group=group,
        unused=tuple(name for name in unused if name not in (*ids, time, label, group)),
        other_ids=tuple(name for name in rest if _holds_ids(cells, name)),
        ambiguous=len(keys) > 1,
        notices=tuple(notices),
    )


def _clock_beside(cells: Cells, time: str, columns: list[str]) -> str | None:
    """Dates alone do not order the rows of a day."""
    clocks = (name for name in columns if holds_clock_times(cells, name))
    return next(clocks, None) if holds_days(cells, time) else None


def _repeats(cells: Cells, name: str) -> bool:
    return 2 * cells.frame[name].n_unique() <= cells.frame.height


def is_id_name(name: str) -> bool:
    numbered = stem(name) in _NUMBERED and stem(name) != plain(name)
    return numbered or plain(name) in _SEQUENCES or stem(name) in (*_OWNERS, *_PARTS)


def _is_id(cells: Cells, name: str, time: str | None) -> bool:
    if cells.frame[name].dtype.is_nested() or cells.is_empty(name) or not _repeats(cells, name):
        return False
    return not _counts(cells, name, time)


def _counts(cells: Cells, name: str, time: str | None) -> bool:
    """A packet's number counts on in every row. So do ids that take turns, but at one time."""
    if not (cells.frame[name].dtype.is_numeric() or cells.first(name).isdigit()):
        return False
    numbers = cells.text(name, _SAMPLED).cast(pl.Int64, strict=False)
    packets = stem(name) in ("seq", "sequence") and plain(name) not in ("sequence", "sequenceid")
    fewest = _SHORTEST_CYCLE if packets else _LONG_CYCLE
    if numbers.n_unique() < fewest or 2 * (numbers.diff() == 1).sum() <= len(numbers):
        return False
    if time is None or cells.frame[time].dtype.is_nested():
        return True
    moves_on = cells.frame[time].head(_SAMPLED).rle_id().diff() > 0
    return 2 * (moves_on & (numbers.diff() == 1)).sum() > moves_on.sum()


def _key_columns(cells: Cells, candidates: list[str], time: str) -> list[str]:
    """Return the columns of text or whole numbers within which no time repeats."""
    frame = cells.frame
    times = frame[time]
    # Seeing that text rises takes far less than counting its distinct values.
    rising = times.dtype == pl.String and (times[1:] > times[:-1]).all(ignore_nulls=False)
    if rising or times.dtype.is_nested() or times.n_unique() == frame.height:
        return []
    dated = [name for name in frame.columns if holds_days(cells, name)]
    moment = [time, *(dated[:1] if holds_clock_times(cells, time) else [])]
    texts = [
        name
        for name in candidates
        if (
            frame[name].dtype in (pl.String, pl.Categorical, pl.Enum)
            or frame[name].dtype.is_integer()
        )
        and name not in moment
        and not is_time_name(name)
        and not re.match(_DECIMAL, cells.first(name))
        and not cells.text(name, _SAMPLED).str.contains(_DECIMAL).any()
    ]
    if not texts or 2 * frame.select(moment).is_duplicated().sum() <= frame.height:
        return []
    # Where the rows are in the order of time, an id lasts from one to the next.
    if (times.rank("dense").cast(pl.Int64).diff() > 0).sum() > 0.9 * frame.height:
        texts = [name for name in texts if 2 * frame[name].rle().len() < frame.height]
    return [
        name
        for name in texts
        if _is_id(cells, name, time) and not frame.select(name, *moment).is_duplicated().any()
    ]


def _is_whole(cells: Cells, name: str) -> bool:
    kind = cells.frame[name].dtype
    if not kind.is_numeric() and kind != pl.String:
        return False
    return not cells.is_empty(name) and cells.text(name, _SAMPLED).str.contains(_WHOLE).all()


def columns_of_classes(cells: Cells, columns: list[str], order: Array) -> list[str]:
    """Keep those that are called like labels, and hold words or whole numbers that last."""
    classes = []
    for name in columns:
        own, column = set(words(name)) - _AROUND_LABELS, cells.frame[name]
        if not own or not own <= LABELS or column.dtype.is_nested():
            continue
        if not 1 < column.n_unique() <= MAX_CLASSES:
            continue
        runs = np.bincount(column.gather(order).rle_id().to_numpy())
        if cells.holds_words(name) or (
            _is_whole(cells, name) and np.median(runs) >= _SHORTEST_BOUT
        ):
            classes.append(name)
    return classes


def _holds_ids(cells: Cells, name: str) -> bool:
    called = IDS.intersection(words(name)[-1:]) and not mentions(name, LABELS)
    return bool(called) and _is_whole(cells, name)


def _names_rows(cells: Cells, name: str) -> bool:
    """Whether every row has a label of its own, of letters and a number."""
    if cells.frame[name].dtype != pl.String or cells.frame.height <= MAX_CLASSES:
        return False
    head = cells.text(name, _SAMPLED)
    return head.is_unique().all() and head.str.contains(r"^[A-Za-z_]+\d+$").all()


def sequence_of_rows(cells: Cells, roles: Roles, name: str) -> tuple[Array, Array]:
    """Return the ids in their natural order, and for each row the index of its own."""
    if not roles.sequence:
        return np.array([name]), np.zeros(cells.frame.height, int)
    parts = [filled_text(cells, column, "sequence") for column in roles.sequence]
    text = pl.select(pl.concat_str(parts, separator="/")).to_series()
    names = sorted(text.unique().to_list(), key=natural_order)
    owners = text.cast(pl.Enum(names)).to_physical().to_numpy().astype(int)
    whole = len(parts) == 1 and cells.frame[roles.sequence[0]].dtype.is_integer()
    return np.array([int(name) for name in names] if whole else names), owners


def filled_text(cells: Cells, column: str, role: str) -> pl.Series:
    text = short_text(cells, column)
    if text.null_count():
        raise cells.refusal(text.is_null().arg_true()[0], column, f"the {role} is missing.")
    return text


def short_text(cells: Cells, column: str) -> pl.Series:
    text = cells.text(column)
    if (long := (text.str.len_chars() > MAX_LABEL_LENGTH).arg_true()).len():
        raise cells.refusal(long[0], column, f"past the limit of {MAX_LABEL_LENGTH} characters.")
    return text
