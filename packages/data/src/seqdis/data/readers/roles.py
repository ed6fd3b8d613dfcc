"""Which columns name the sequence, the time and the label."""

import polars as pl
from attrs import frozen

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, listed, plain
from seqdis.core.errors import suggest
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.times import UNIT

# As `plain` spells them, the likeliest first.
_TIMES = ("time", "timestamp", "datetime", "date", "frame", "frameidx", "frameindex", "t")
_LABELS = ("label", "labels", "class")
_OWNERS = ("subject", "participant", "user", "animal", "individual", "session", "recording")
_PARTS = ("trial", "episode", "clip", "track", "series", "seq")
_SEQUENCES = (
    *(name + end for name in (*_OWNERS, *_PARTS) for end in ("", "id")),
    "sequenceid",
    "id",
)

_DECIMAL = r"^\s*[+\-]?\d*[.,]\d"
_SAMPLED = 1000


@frozen(kw_only=True)
class Roles:
    """The columns that are not channels.

    Attributes:
        sequence: Several columns name a sequence together.
        day: A column of dates beside a column of clock times.
        spare: Further columns that are called like times or labels.
    """

    sequence: tuple[str, ...]
    time: str | None
    day: str | None
    label: str | None
    group: str | None
    spare: tuple[str, ...]
    notices: tuple[str, ...]

    @property
    def columns(self) -> set[str]:
        single = (self.time, self.day, self.label, self.group)
        return {*self.sequence, *self.spare, *filter(None, single)}


def find_roles(cells: Cells, config: TableConfig) -> Roles:
    """Take the columns that were named, and look for the others by their usual names."""
    columns = cells.frame.columns
    wanted = {find(name, columns) for name in config.channels}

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
    free = [name for name in columns if name not in {*wanted, *ids, time, label}]

    def called(usual: tuple[str, ...]) -> list[str]:
        return [name for key in usual for name in free if plain(UNIT.sub("", name)) == key]

    times, labels = called(_TIMES), called(_LABELS)
    # A column `t` beside a better one is a temperature as likely as a time.
    times = [name for name in times if plain(name) != "t" or (len(times) == 1 and not time)]
    # An empty name says that the table has no such column.
    time = time or next(iter(times if config.time != "" else []), None)
    label = label or next(iter(labels if config.label != "" else []), None)
    day = find("date", times) if time and _holds_clock_times(cells, time) else None
    notices = []
    if config.sequence != "":
        ids = ids or tuple(called(("sequence",))[:1])
    if not ids and config.sequence != "":
        candidates = [name for name in free if name not in (*times, *labels)]
        ids = _guessed_ids(cells, candidates, None if day else time)
        notices += [f"Sequences are told apart by {listed(ids)}; --sequence changes that."] * bool(
            ids
        )
    if time and not config.time and plain(time) != "time":
        notices.append(f"Time is read from '{time}'; --time changes that.")
    spare = [
        name
        for name in (*times, *labels, *called(("sequence",)))
        if name not in (*ids, time, day, label, group)
    ]
    if spare:
        notices.append(f"Left out, for they are called like a time, label or id: {listed(spare)}.")
    return Roles(
        sequence=ids,
        time=time,
        day=None if day == time else day,
        label=label,
        group=group,
        spare=tuple(spare),
        notices=tuple(notices),
    )


def _holds_clock_times(cells: Cells, column: str) -> bool:
    first = cells.frame[column].head(1)
    return first.dtype == pl.String and bool(first.str.contains(r"^\s*\d\d?:\d\d").any())


def _guessed_ids(cells: Cells, candidates: list[str], time: str | None) -> tuple[str, ...]:
    """Take columns called like ids, or else the one text column within which no time repeats."""
    frame = cells.frame

    def repeats(name: str) -> bool:
        return 2 * frame[name].n_unique() <= frame.height

    if usual := [name for name in candidates if plain(name) in _SEQUENCES and repeats(name)]:
        return tuple(usual)
    texts = [
        name
        for name in candidates
        if frame[name].dtype in (pl.String, pl.Categorical, pl.Enum)
        and not frame[name].head(_SAMPLED).cast(pl.String).str.contains(_DECIMAL).any()
    ]
    if time is None or not texts or 2 * frame[time].is_duplicated().sum() <= frame.height:
        return ()
    telling = [
        name
        for name in texts
        if repeats(name) and not frame.select(name, time).is_duplicated().any()
    ]
    return tuple(telling) if len(telling) == 1 else ()
