"""Why a column is not modelled, and what brings it back."""

from collections.abc import Iterable
from enum import Enum

from attrs import evolve

from seqdis.core import Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.shell import quoted

LeftOut = tuple[str, str, str]
_ADD = "--channels +{}"
_RAW = "--align none"


class Cause(Enum):
    TEXT = "hold text", "--label {}"
    UNNAMED = "have no name", _ADD
    EMPTY = "are empty", _ADD
    CONSTANT = "are constant", _ADD
    STATIC = "never change within a sequence", _ADD
    RESERVED_NAME = "are called like a time, label or id", _ADD
    CLOCK = "count or tell the time", _ADD
    OTHER_TIME = "hold further dates or times", "--time {}"
    OTHER_LABEL = "hold further labels or ids", "--label {}"
    LABEL = "look like labels or ids", _ADD
    SCORE = "are a tracker's scores or errors", _ADD
    LANDMARK = "are points that stay in place while the body moves", _ADD
    NOT_A_POINT = "are not coordinates of a body part that is ever seen", f"{_RAW} {_ADD}"
    ABOUT_TAGS = "only describe a tag or a reading", ""
    NO_ANIMAL = "belong to no animal", ""
    NOT_TRACKED = "are not coordinates", ""
    PICKLED = "are stored as a pickle, which is never opened", ""
    RARE = "are in some of the files only", ""

    def of(self, columns: Iterable[str]) -> tuple[LeftOut, ...]:
        """Return each column with the cause and the flag, if one can help."""
        why, flag = self.value
        return tuple((column, why, flag) for column in columns)


def leaving_out(sequences: Sequences, cause: Cause, columns: Iterable[str]) -> Sequences:
    return evolve(sequences, left_out=(*sequences.left_out, *cause.of(columns)))


def explained(sequences: Sequences) -> Sequences:
    """Spell out each column's flag, and add a notice for each cause."""
    entries: dict[str, LeftOut] = {}
    groups: dict[tuple[str, str], list[str]] = {}
    for column, why, flag in sequences.left_out:
        if column in entries or column in sequences.channels:
            continue
        if sequences.body_parts and flag == _ADD and why != Cause.LANDMARK.value[0]:
            flag = f"{_RAW} {_ADD}"
        # Commas separate the names in --channels, which are matched without theirs.
        typed = column.replace(",", "") if _ADD in flag else column
        entries[column] = column, why, quoted(*(word.format(typed) for word in flag.split()))
        groups.setdefault((why, flag), []).append(column)
    notices = []
    for (why, flag), columns in groups.items():
        remedy = f" To use {'it' if len(columns) == 1 else 'one'}: {entries[columns[0]][2]}"
        notices.append(f"Left out because they {why}: {listed(columns)}.{remedy * bool(flag)}")
    return evolve(sequences, left_out=tuple(entries.values())).noting(*notices)
