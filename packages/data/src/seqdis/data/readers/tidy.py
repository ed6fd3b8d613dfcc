"""From one table with a row for each step to sequences."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from attrs import asdict, evolve, frozen

from seqdis.core import Sequences
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, plain
from seqdis.core.data.on_disk import changes, read_rows
from seqdis.core.data.sequences import Array
from seqdis.core.shell import quoted
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.id_spellings import similar_label_notices
from seqdis.data.readers.left_out import Cause, LeftOut
from seqdis.data.readers.numbers import has_decimal_commas, to_numbers
from seqdis.data.readers.poses.centroids import by_centroid
from seqdis.data.readers.poses.long_form import with_points_side_by_side
from seqdis.data.readers.poses.trackers import by_animal, without_scores
from seqdis.data.readers.requested import Requested
from seqdis.data.readers.roles import (
    Roles,
    columns_of_classes,
    filled_text,
    find_roles,
    sequence_of_rows,
    short_text,
)
from seqdis.data.readers.spill import Spill
from seqdis.data.readers.tags import with_tags_side_by_side
from seqdis.data.readers.timing.clocks import Clocks
from seqdis.data.readers.timing.rates import Rates, TimeColumns, with_gaps_and_rate
from seqdis.data.readers.timing.timeline import Timeline, find_timeline
from seqdis.data.readers.vocabulary import CLOCKS, mentions

# One number in round brackets is a negative one, as accountants write it.
_LIST = re.compile(r"(\[+|\((?=.*, ))\s*[+\-]?\.?\d[\d\s,.eE+\-naNifIo\[\]]*[\])]")
_ITEM = r"[^\s,\[\]()]+"


class Kind(NamedTuple):
    """What is known of a table, apart from its values.

    Attributes:
        poses: Whether it is known to hold pose points.
        stacked: Whether animals that shared a row were stacked, each in rows of its own.
        labelled: Whether it has the column of `--label`.
        named: Whether it has a header.
    """

    poses: bool
    stacked: bool
    labelled: bool
    named: bool


@frozen(kw_only=True, eq=False)
class Table:
    """A table as sequences. Its `excluded` columns are no channels in the other files either."""

    sequences: Sequences
    rates: Rates
    kind: Kind
    excluded: frozenset[str]

    def spilled_to(self, spill: Spill) -> Callable[[], "Table"]:
        sequences, rest = spill.put_steps(self.sequences), _all_but(self, "sequences")
        return lambda: Table(sequences=sequences(), **rest)


class Schema(NamedTuple):
    """What was decided about a table's columns."""

    roles: Roles
    time_columns: TimeColumns
    decimal_comma: bool
    kind: Kind


@frozen(kw_only=True, eq=False)
class Rows:
    """A table, or a piece of one, in order. What only all of it can tell is left to `finished`.

    Attributes:
        sequences: With no gaps or rate yet, and any labels by step.
        steps: As `Timeline` has them.
        labels: The distinct ones.
        untracked: How many rows were skipped for the lack of each column.
    """

    sequences: Sequences
    steps: dict[str, Array]
    schema: Schema
    excluded: frozenset[str]
    labels: frozenset[str]
    untracked: Counter[str]

    def spilled_to(self, spill: Spill) -> Callable[[], "Rows"]:
        sequences, steps = spill.put_steps(self.sequences), spill.put(self.steps)
        rest = _all_but(self, "sequences", "steps")
        return lambda: Rows(sequences=sequences(), steps=steps(), **rest)

    def finished(self) -> Table:
        schema, sequences = self.schema, self.sequences
        for column, count in self.untracked.items():
            sequences = sequences.noting(
                f"Skipped because they have no '{column}': {count:,} rows."
            )
        if schema.roles.label:
            sequences = _labelled(sequences, self.labels, schema.roles.label)
        sequences, rates = with_gaps_and_rate(sequences, schema.time_columns, self.steps)
        return Table(sequences=sequences, rates=rates, kind=schema.kind, excluded=self.excluded)


def tidy_table(cells: Cells, config: TableConfig, name: str) -> Table:
    """Group rows by sequence and order them by time. Without ids, the table is `name`.

    Every column of numbers becomes a channel, or those of `config.channels` that are there.
    """
    cells = with_a_row_for_each_step(with_tags_side_by_side(cells, config), config)
    return tidy_rows(cells, config, name)[0].finished()


def with_a_row_for_each_step(cells: Cells, config: TableConfig) -> Cells:
    cells = with_points_side_by_side(with_items(cells), config)
    return by_centroid(by_animal(without_scores(cells, config), config), config)


def tidy_rows(
    cells: Cells, config: TableConfig, name: str, roles: Roles | None = None
) -> tuple[Rows, Cells, Cells]:
    """Return the rows, and the cells of each sequence's first step and of its last.

    `roles` are those of an earlier piece of the table.
    """
    wanted = Requested.among(cells.frame.columns, config.channels)
    asked = set(wanted.columns)
    roles = roles or find_roles(cells, config, asked)
    cells, untracked = _without_untracked(cells, roles)
    taken = {*roles.columns, *cells.unnamed, *asked}
    free = [column for column in cells.frame.columns if column not in taken]
    chosen = [column for column in wanted.columns if column not in roles.columns]
    spelled = [*chosen, *([] if wanted.only else free), *filter(None, [roles.time])]
    comma = has_decimal_commas(cells, spelled)
    ids, owners = sequence_of_rows(cells, roles, name)
    clocks = Clocks(cells=cells, owners=owners, decimal_comma=comma, time_format=config.time_format)
    line = find_timeline(clocks, roles, free, ids, config)
    classes = columns_of_classes(cells, [one for one in free if one not in line.used], line.order)
    if classes and not roles.label and not config.labels and config.label != "":
        flag = quoted("--channels", f"+{classes[0]}")
        notice = f"Labels are read from '{classes[0]}'. To model it: {flag}"
        roles = evolve(roles, label=classes.pop(0), notices=(*roles.notices, notice))
    excluded = frozenset((*line.used, *line.clocks, *classes, *roles.columns))
    if not wanted.only:
        kept = {*chosen, *free} - excluded
        chosen = [column for column in cells.frame.columns if column in kept]
    values, channels = _values(cells, chosen, asked, comma, line.order)
    texts = Cause.TEXT.of(column for column in chosen if column not in channels)
    sequences = Sequences(
        values=values,
        lengths=np.bincount(owners),
        ids=ids,
        times=line.times,
        channels=tuple(channels),
        notices=(*cells.notices, *roles.notices, *line.notices),
        left_out=() if wanted.only else (*_left_out(cells, roles, line, classes), *texts),
    )
    labels = pl.Series(dtype=pl.String)
    if roles.label:
        labels = short_text(cells, roles.label).fill_null("").gather(line.order)
        sequences = evolve(sequences, step_labels=_as_array(labels))
    if roles.group:
        sequences = evolve(sequences, groups=_groups(sequences, cells, roles.group, line.order))
    labelled = bool(config.label and find(config.label, cells.frame.columns))
    kind = Kind(cells.poses, bool(cells.individual), labelled, not cells.headless)
    rows = Rows(
        sequences=sequences,
        steps=line.steps,
        schema=Schema(roles, line.time_columns, comma, kind),
        excluded=excluded,
        labels=frozenset(labels.unique()),
        untracked=untracked,
    )
    firsts, lasts = sequences.starts, sequences.starts + sequences.lengths - 1
    return rows, cells.only(line.order[firsts]), cells.only(line.order[lasts])


def _all_but(record: Table | Rows, *names: str) -> dict[str, Any]:
    return asdict(record, recurse=False, filter=lambda field, _: field.name not in names)


def _left_out(cells: Cells, roles: Roles, line: Timeline, classes: list[str]) -> list[LeftOut]:
    """A column of words cannot come back as a channel, only as the time or the label."""
    unused = [column for column in roles.unused if column not in line.used]
    causes = (
        (Cause.CLOCK, Cause.OTHER_TIME, line.clocks),
        (Cause.RESERVED_NAME, Cause.OTHER_TIME, [one for one in unused if mentions(one, CLOCKS)]),
        (Cause.RESERVED_NAME, Cause.OTHER_LABEL, unused),
        (Cause.LABEL, Cause.OTHER_LABEL, (*classes, *roles.other_ids)),
        (Cause.UNNAMED, Cause.TEXT, [one for one in cells.unnamed if one in cells.frame]),
    )
    left_out = list(cells.left_out)
    for of_numbers, of_words, columns in causes:
        for column in columns:
            left_out += (of_words if cells.holds_words(column) else of_numbers).of([column])
    return left_out


def _values(
    cells: Cells, columns: list[str], asked: set[str], comma: bool, order: Array
) -> tuple[Array, dict[str, None]]:
    """Return the columns that hold numbers, in the order of the steps, and their names."""
    values = np.empty((len(order), len(columns)))
    channels: dict[str, None] = {}
    for column in columns:
        if (numbers := to_numbers(cells, column, comma, needed=column in asked)) is not None:
            values[:, len(channels)] = numbers.to_numpy()[order]
            channels[column] = None
    return np.ascontiguousarray(values[:, : len(channels)]), channels


def _without_untracked(cells: Cells, roles: Roles) -> tuple[Cells, Counter[str]]:
    """A tracker also lists the detections that it could join to no track."""
    skipped: Counter[str] = Counter()
    for column in roles.sequence:
        if not plain(column).startswith("track"):
            continue
        if (loose := cells.text(column).is_null()).any() and not loose.all():
            cells, skipped[column] = cells.only((~loose).arg_true()), int(loose.sum())
    return cells, skipped


def _labelled(sequences: Sequences, names: frozenset[str], column: str) -> Sequences:
    """Keep one label for each sequence, if none changes or is missing."""
    if (by_step := sequences.step_labels) is None or names == {""}:
        empty = f"The column of labels, '{column}', is empty."
        return evolve(sequences, step_labels=None).noting(empty)
    sequences = sequences.noting(*similar_label_notices(sorted(names)))
    if "" in names or _first_change(by_step, sequences) is not None:
        return sequences
    return evolve(sequences, labels=read_rows(by_step, sequences.starts), step_labels=None)


def _groups(sequences: Sequences, cells: Cells, column: str, order: Array) -> Array:
    groups = filled_text(cells, column, "value of --split-by").gather(order)
    if (row := _first_change(groups.rle_id().to_numpy(), sequences)) is not None:
        owner = sequences.ids[sequences.owners(np.array(row))]
        raise cells.refusal(
            int(order[row]),
            column,
            f"the value changes within sequence '{owner}', but --split-by needs one for each "
            "sequence. Add the column to --sequence.",
        )
    return _as_array(groups.gather(sequences.starts))


def _first_change(by_step: Array, sequences: Sequences) -> int | None:
    within = np.setdiff1d(changes(by_step), sequences.starts)
    return int(within[0]) if within.size else None


def _as_array(text: pl.Series) -> Array:
    names = text.unique().to_list()
    return np.array(names)[text.cast(pl.Enum(names)).to_physical().to_numpy()]


def with_items(cells: Cells) -> Cells:
    """Give each item of a list of numbers a column: action_0, action_1, …"""
    columns = [item for column in cells.frame for item in _items(column, cells)]
    names = [column.name for column in columns]
    if names == cells.frame.columns:
        return cells
    check_size(cells.origin, rows=cells.frame.height, columns=len(columns))
    return evolve(cells, frame=pl.DataFrame(dict(zip(unique_names(names), columns, strict=True))))


def _items(column: pl.Series, cells: Cells) -> list[pl.Series]:
    if isinstance(column.dtype, pl.Struct):
        fields = (field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest())
        return [item for field in fields for item in _items(field, cells)]
    if column.dtype == pl.String and _LIST.fullmatch((column[0] or "").strip()):
        lists = column.str.extract_all(_ITEM)
    elif _holds_numbers(column.dtype):
        lists = column.arr.to_list() if column.dtype == pl.Array else column
    else:
        return [column]
    longest = int(lists.list.len().fill_null(0).to_numpy().max())
    check_size(cells.origin, rows=len(column), columns=longest)
    items = (
        lists.list.get(n, null_on_oob=True).alias(f"{column.name}_{n}") for n in range(longest)
    )
    return [inner for item in items for inner in _items(item, cells)]


def _holds_numbers(kind: pl.DataType) -> bool:
    if not isinstance(kind, pl.List | pl.Array):
        return False
    return kind.inner.is_numeric() or _holds_numbers(kind.inner)  # type: ignore[arg-type]
