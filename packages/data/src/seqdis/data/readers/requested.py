"""The columns that `--channels` and the other options ask for."""

import re
from collections.abc import Sequence
from typing import Self

from attrs import frozen

from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, plain
from seqdis.data.readers.poses.points import points_in


@frozen(kw_only=True)
class Requested:
    """The columns that were asked for.

    Attributes:
        only: Whether they replace the usual choice. With a + in front, they add to it.
        absent: The names that mean no column.
    """

    columns: tuple[str, ...]
    only: bool
    absent: tuple[str, ...]

    @classmethod
    def among(cls, columns: Sequence[str], names: Sequence[str]) -> Self:
        """A name means a column, or else a body part, or else the items of a list."""
        if not names:
            return cls(columns=(), only=False, absent=())
        adding = names[0].startswith("+") and names[0] not in columns
        meanings: dict[str, list[str]] = {}
        for column in columns:
            if item := re.fullmatch(r"(.+)_\d+", column):
                meanings.setdefault(plain(item[1]), []).append(column)
        meanings |= {plain(part): list(own) for part, own in points_in(columns).items()}
        meanings |= {plain(column).replace(",", ""): [column] for column in reversed(columns)}
        exact = set(columns)
        meant = {
            name: [name] if name in exact else meanings.get(plain(name).replace(",", ""), [])
            for name in ([name.removeprefix("+") for name in names] if adding else names)
        }
        return cls(
            columns=tuple(dict.fromkeys(column for own in meant.values() for column in own)),
            only=not adding,
            absent=tuple(name for name, own in meant.items() if not own),
        )


def named_columns(columns: Sequence[str], config: TableConfig) -> set[str]:
    """Return the columns that the options name as the sequence, time, label or group."""
    names = config.label, config.time, config.split_by, *(config.sequence or "").split(",")
    return {column for name in names if name and (column := find(name, columns))}
