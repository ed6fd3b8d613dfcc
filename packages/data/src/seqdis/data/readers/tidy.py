"""From one table with a row for each step to sequences."""

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core import Sequences
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, listed, plain
from seqdis.core.data.sequences import Array
from seqdis.core.registry.listing import natural_order
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.numbers import has_decimal_commas, to_numbers
from seqdis.data.readers.roles import Roles, find_roles
from seqdis.data.readers.times import Times, read_times

# A pause of more than this many usual steps is a gap.
GAP = 5
# Loggers send samples in bursts, so the usual step is a high quantile and not the median.
_USUAL_STEP = 0.9
_LONGEST_LABEL = 200


def tidy_sequences(cells: Cells, config: TableConfig, name: str) -> Sequences:
    """Group rows by sequence and order them by time. Without ids, the table is `name`.

    Every column of numbers becomes a channel, or those of `config.channels` that are there.
    """
    roles = find_roles(cells, config)
    candidates = _candidates(cells, roles, config)
    comma = has_decimal_commas(cells, [*candidates, *filter(None, [roles.time])])
    ids, owners = _ids(cells, roles, name)
    times = _times(cells, roles, comma, config.time_format)
    order = np.lexsort((owners,) if times is None else (times.ticks, owners))
    values = np.empty((len(order), len(candidates)))
    channels: list[str] = []
    texts = []
    for column in candidates:
        numbers = to_numbers(cells, column, comma, needed=bool(config.channels))
        if numbers is None:
            texts.append(column)
        else:
            values[:, len(channels)] = numbers.to_numpy()[order]
            channels.append(column)
    sequences = Sequences(
        values=np.ascontiguousarray(values[:, : len(channels)]),
        lengths=np.bincount(owners),
        ids=ids,
        channels=tuple(channels),
        notices=(*cells.notices, *roles.notices),
    )
    if texts:
        sequences = sequences.noting(f"Left out, for they hold text: {listed(texts)}.")
    if times is not None:
        sequences = _timed(sequences, times, order, cells, roles)
    if roles.label:
        sequences = _labelled(sequences, cells, roles.label, order)
    if roles.group:
        sequences = evolve(sequences, groups=_groups(sequences, cells, roles.group, order))
    return sequences


def _candidates(cells: Cells, roles: Roles, config: TableConfig) -> list[str]:
    free = [column for column in cells.frame.columns if column not in roles.columns]
    if not config.channels:
        return free
    return list(dict.fromkeys(c for name in config.channels for c in columns_meant(name, free)))


def columns_meant(name: str, columns: list[str] | tuple[str, ...]) -> list[str]:
    """Return the column of this name, or the coordinates of this body part, or nothing."""
    if column := find(name, columns):
        return [column]
    axes = [find(f"{name}_{axis}", columns) for axis in "xyz"]
    return [column for column in axes if column and all(axes[:2])]


def _ids(cells: Cells, roles: Roles, name: str) -> tuple[Array, Array]:
    """Return the ids in their natural order, and for each row the index of its own."""
    if not roles.sequence:
        return np.array([name]), np.zeros(cells.frame.height, int)
    parts = [_filled_text(cells, column, "sequence") for column in roles.sequence]
    text = pl.select(pl.concat_str(parts, separator="/")).to_series()
    names = sorted(text.unique().to_list(), key=natural_order)
    owners = text.cast(pl.Enum(names)).to_physical().to_numpy().astype(int)
    whole = len(parts) == 1 and cells.frame[roles.sequence[0]].dtype.is_integer()
    return np.array([int(name) for name in names] if whole else names), owners


def _filled_text(cells: Cells, column: str, role: str) -> pl.Series:
    text = _short_text(cells, column)
    if text.null_count():
        raise cells.refusal(text.is_null().arg_true()[0], column, f"the {role} is missing.")
    return text


def _short_text(cells: Cells, column: str) -> pl.Series:
    text = cells.text(column)
    if (long := (text.str.len_chars() > _LONGEST_LABEL).arg_true()).len():
        raise cells.refusal(long[0], column, f"past the limit of {_LONGEST_LABEL} characters.")
    return text


def _times(cells: Cells, roles: Roles, comma: bool, time_format: str | None) -> Times | None:
    if roles.time is None:
        return None
    if roles.day:
        joined = (cells.text(roles.day) + " " + cells.text(roles.time)).alias(roles.time)
        cells = evolve(cells, frame=joined.to_frame())
    return read_times(cells, roles.time, comma, time_format)


def _timed(
    sequences: Sequences, times: Times, order: Array, cells: Cells, roles: Roles
) -> Sequences:
    assert roles.time is not None
    ticks = times.ticks[order]
    steps = np.diff(ticks, prepend=ticks[0]).astype(float)
    steps[sequences.starts] = np.nan
    if (repeated := np.flatnonzero(steps == 0)).size:
        row = repeated[0]
        advice = (
            f" in sequence '{sequences.ids[sequences.owners(row)]}'. Remove one, or if more "
            "columns tell sequences apart, name them all: --sequence A,B."
            if roles.sequence
            else ". Remove one, or name the column that tells sequences apart with --sequence."
        )
        earlier = cells.rows[int(order[row - 1])]
        cause = f"the time {times.own[order[row]]} repeats that of row {earlier}"
        raise cells.refusal(
            int(order[row]), roles.time, f"{cause}{advice} --time '' keeps the order of the rows."
        )
    owners = np.arange(len(sequences)).repeat(sequences.lengths)
    table = pl.DataFrame({"owner": owners, "step": steps}, nan_to_null=True)
    usual = table.select(pl.col("step").quantile(_USUAL_STEP, "lower").over("owner"))
    gaps = steps > GAP * usual.to_series().to_numpy()
    regular = steps[~gaps & ~np.isnan(steps)]
    rate = (
        float(f"{1 / (regular.mean() * times.tick):.6g}") if times.tick and regular.size else None
    )
    own = times.own if (np.diff(order) > 0).all() else times.own[order]
    return evolve(sequences, times=own, gaps=gaps if gaps.any() else None, rate=rate)


def _labelled(sequences: Sequences, cells: Cells, column: str, order: Array) -> Sequences:
    labels = _short_text(cells, column).fill_null("").gather(order)
    if not (labels != "").any():
        return sequences.noting(f"The column of labels, '{column}', is empty.")
    spellings: dict[str, list[str]] = {}
    for label in labels.unique().sort():
        spellings.setdefault(plain(label).rstrip("."), []).append(label)
    if alike := [label for key, own in spellings.items() if key and len(own) > 1 for label in own]:
        sequences = sequences.noting(f"These labels look alike, but stay apart: {listed(alike)}.")
    if _first_change(labels, sequences) is None and (labels != "").all():
        return evolve(sequences, labels=_as_array(labels.gather(sequences.starts)))
    return evolve(sequences, step_labels=_as_array(labels))


def _groups(sequences: Sequences, cells: Cells, column: str, order: Array) -> Array:
    groups = _filled_text(cells, column, "value of --split-by").gather(order)
    if (row := _first_change(groups, sequences)) is not None:
        owner = sequences.ids[sequences.owners(np.array(row))]
        raise cells.refusal(
            int(order[row]),
            column,
            f"the value changes within sequence '{owner}', but --split-by needs one for each "
            "sequence. Add the column to --sequence.",
        )
    return _as_array(groups.gather(sequences.starts))


def _first_change(text: pl.Series, sequences: Sequences) -> int | None:
    changes = np.setdiff1d((text != text.shift()).arg_true().to_numpy(), sequences.starts)
    return int(changes[0]) if changes.size else None


def _as_array(text: pl.Series) -> Array:
    names = text.unique().to_list()
    return np.array(names)[text.cast(pl.Enum(names)).to_physical().to_numpy()]
