"""A table that is too large for memory: tidied piece by piece, and joined on disk.

Each piece begins with the last row that its sequences had so far, so the rules for a whole table
judge the seams too. Pieces that these rules read in different ways are refused.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed
from seqdis.core.data.on_disk import blocks, concatenated, gathered
from seqdis.core.data.sequences import Array, arrays_by_step
from seqdis.core.registry.listing import natural_order
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.roles import Roles
from seqdis.data.readers.spill import Spill
from seqdis.data.readers.table_files import file_pieces
from seqdis.data.readers.tags import tag_columns
from seqdis.data.readers.tidy import Rows, Table, tidy_rows, with_a_row_for_each_step


def large_table(path: Path, config: TableConfig, name: str, roles: Roles | None = None) -> Table:
    spill, numeric = Spill(), set[str]()
    pieces: list[Callable[[], Rows]] = []
    for rows, cells in _tidied(path, config, name, roles):
        if not pieces:
            schema = rows.schema
        elif rows.schema.roles != schema.roles:
            # A column of labels is known for one only once it changes.
            return large_table(path, config, name, rows.schema.roles)
        elif rows.schema != schema:
            raise _inconsistent(cells, "its times or numbers are written in another way")
        seen = ~np.isnan(rows.sequences.values).all(0)
        numeric.update(np.array(rows.sequences.channels)[seen].tolist())
        pieces.append(rows.spilled_to(spill))
    joined = _joined([piece() for piece in pieces])
    if mixed := numeric - {*joined.sequences.channels, *joined.excluded}:
        raise InputError(
            f"{path} has numbers in some rows of {listed(mixed)}, and words in others."
        )
    return joined.finished()


def _tidied(
    path: Path, config: TableConfig, name: str, roles: Roles | None
) -> Iterator[tuple[Rows, Cells]]:
    """Yield each piece's rows, and its own cells."""
    ends: Cells | None = None
    for piece in file_pieces(path, config):
        if tag_columns(piece, config):
            raise _inconsistent(piece, "it has a row for each tag and time")
        cells = with_a_row_for_each_step(piece, config)
        if ends is None or roles is None:
            rows, _, ends = tidy_rows(cells, config, name, roles)
        else:
            if cells.frame.columns != ends.frame.columns:
                raise _inconsistent(cells, "it has other columns")
            goes_on = _keys(ends, roles).is_in(_keys(cells, roles).unique().implode())
            carried = ends.only(goes_on.arg_true())
            rows, firsts, lasts = tidy_rows(cells.below(carried), config, name, roles)
            if (firsts.rows < cells.rows.min()).sum() < len(carried.rows):
                raise _inconsistent(cells, "the time goes back")
            ends = lasts.below(ends.only((~goes_on).arg_true()))
        roles = rows.schema.roles
        yield rows, cells


def _keys(cells: Cells, roles: Roles) -> pl.Series:
    """Spell the sequence of each row."""
    nothing = pl.repeat("", cells.frame.height, eager=True)
    return pl.select(pl.concat_str(nothing, *map(cells.text, roles.sequence), separator="/"))[:, 0]


def _inconsistent(cells: Cells, cause: str) -> InputError:
    return InputError(f"{cells.origin}, after row {cells.rows[0]}: {cause}.")


def _joined(pieces: list[Rows]) -> Rows:
    """Put each sequence's rows together, but for those that were carried over a seam."""
    parts = [piece.sequences for piece in pieces]
    places: dict[str | int, list[tuple[int, slice]]] = {}
    for index, part in enumerate(parts):
        for own, start, length in zip(part.ids.tolist(), part.starts, part.lengths, strict=True):
            carried = own in places
            places.setdefault(own, []).append((index, slice(start + carried, start + length)))
    ids = sorted(places, key=lambda own: natural_order(str(own)))
    order = [place for own in ids for place in places[own]]
    channels = [one for one in parts[0].channels if all(one in part.channels for part in parts)]
    columns = [[part.channels.index(one) for one in channels] for part in parts]

    def in_order(arrays: list[Array]) -> Array:
        return concatenated([arrays[index][rows] for index, rows in order])

    by_step = [*map(arrays_by_step, parts)]
    others: dict[str, Any] = {
        name: in_order([own[name] for own in by_step]) for name in by_step[0].keys() - {"values"}
    }
    sequences = evolve(
        parts[0],
        values=gathered(
            block.take(columns[index], axis=1)
            for index, rows in order
            for block in blocks(parts[index].values[rows])
        ),
        lengths=np.array([sum(rows.stop - rows.start for _, rows in places[own]) for own in ids]),
        ids=np.array(ids),
        groups=_groups(pieces, ids),
        channels=tuple(channels),
        notices=tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
        left_out=tuple(dict.fromkeys(column for part in parts for column in part.left_out)),
        **others,
    )
    return Rows(
        sequences=sequences,
        steps={name: in_order([piece.steps[name] for piece in pieces]) for name in pieces[0].steps},
        schema=pieces[0].schema,
        excluded=frozenset().union(*(piece.excluded for piece in pieces)),
        labels=frozenset().union(*(piece.labels for piece in pieces)),
        untracked=sum((piece.untracked for piece in pieces), Counter()),
    )


def _groups(pieces: list[Rows], ids: list[str | int]) -> Array | None:
    groups: dict[str | int, str] = {}
    for piece in pieces:
        if (own := piece.sequences.groups) is None:
            return None
        groups.update(zip(piece.sequences.ids.tolist(), own.tolist(), strict=True))
    return np.array([groups[own] for own in ids])
