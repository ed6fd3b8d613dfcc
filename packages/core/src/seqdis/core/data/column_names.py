"""Matching column names regardless of case, spaces, underscores and Unicode form."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from attrs import evolve

from seqdis.core.data.on_disk import blocks, gathered
from seqdis.core.data.sequences import Sequences
from seqdis.core.errors import InputError

_MAX_LISTED = 6


def plain(name: str) -> str:
    """Reduce a name to what is compared: "Acc X " and "acc_x" are one."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def find(name: str, columns: Iterable[str]) -> str | None:
    """Return the column of this name. An exact match wins."""
    alike = [column for column in columns if plain(column) == plain(name)]
    return name if name in alike else next(iter(alike), None)


def listed(names: Iterable[object]) -> str:
    """Quote the first few names for a message."""
    quoted = [f"'{name}'" for name in names]
    rest = len(quoted) - _MAX_LISTED
    return ", ".join(quoted[:_MAX_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def matched(names: Sequence[str], columns: Sequence[str], origin: str) -> list[str]:
    """Return the column of each name, or refuse."""
    exact, alike = set(columns), {plain(column): column for column in reversed(columns)}
    if missing := [name for name in names if plain(name) not in alike]:
        raise InputError(f"{origin} has no column {listed(missing)}.")
    return [name if name in exact else alike[plain(name)] for name in names]


def with_channels(sequences: Sequences, names: Sequence[str], origin: str) -> Sequences:
    """Pick and order a series' channels by name. Channels without names are taken in order."""
    names = tuple(names)
    if sequences.channels == names:
        return sequences
    if not sequences.channels:
        if sequences.values.shape[1:] != (len(names),):
            raise InputError(
                f"{origin} has steps of shape {sequences.values.shape[1:]}, but must be a series "
                f"with the {len(names)} channels {listed(names)}."
            )
        return evolve(sequences, channels=names)
    places = {column: place for place, column in enumerate(sequences.channels)}
    order = [places[column] for column in matched(names, sequences.channels, origin)]
    values = gathered(block[:, order] for block in blocks(sequences.values))
    return evolve(sequences, values=values, channels=names)
