"""Examples: intervals that teach, and so must each lie within one recording."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array
from seqdis.core.reading.in_memory import is_data_frame
from seqdis.core.refining.examples import NamedBouts
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.interval_labels import SLACK, owned, times_as_counted
from seqdis.data.readers.intervals import Intervals, intervals_in
from seqdis.data.readers.label_spellings import alike_notices
from seqdis.data.readers.table_files import file_cells, frame_tables

_IN_MEMORY = "The examples"


def read_examples(table: Path | Any, sequences: Sequences, encoding: str = "utf-8") -> NamedBouts:
    """Place the named rows of a file, a data frame or a dict of columns."""
    intervals = intervals_in(_cells(table, encoding), named_by_policy=False)
    places = np.array([f"{intervals.origin}, row {row}" for row in intervals.rows.tolist()])
    named, spans = intervals.names != "", np.full((len(places), 2), -1)
    for index, own in enumerate(owned(intervals, sequences.ids)):
        if not (own := own[named[own]]).size:
            continue
        if (again := own[spans[own, 0] >= 0]).size:
            ids = sequences.ids[np.r_[sequences.owners(spans[again[0], 0]), index]]
            raise InputError(
                f"{places[again[0]]}: this fits both {listed(ids)}. Give the whole id."
            )
        spans[own] = sequences.starts[index] + _steps(intervals, own, sequences, index, places)
    if (lost := np.flatnonzero(named & (spans[:, 0] < 0))).size:
        said = [column[lost[0]] for column in intervals.owners.values()][:1]
        raise InputError(
            f"{places[lost[0]]}: the data has no sequence {listed(said)}. "
            f"It has {listed(sequences.ids)}."
        )
    first, stop = spans[named].T
    if intervals.in_seconds:
        # In seconds, one bout commonly ends at the very moment at which the next begins.
        stop = stop - (np.isin(stop - 1, first) & (stop - first > 1))
    skipped = f"{intervals.origin}: rows without a name are left out: {(~named).sum():,}."
    return NamedBouts(
        first=first,
        stop=stop,
        names=intervals.names[named],
        places=places[named],
        notices=(
            *[skipped] * (not named.all()),
            *alike_notices(np.unique(intervals.names).tolist()),
        ),
    )


def _cells(table: Path | Any, encoding: str) -> Cells:
    if isinstance(table, Path):
        if not table.is_file():
            raise InputError(f"There is no file of examples '{table}'.")
        return file_cells(table, encoding)
    if isinstance(table, Mapping):
        try:
            return Cells.typed(pl.DataFrame(dict(table)), _IN_MEMORY)
        except (pl.exceptions.PolarsError, TypeError) as error:
            raise InputError(
                f"{_IN_MEMORY} are not equally long columns of one type each."
            ) from error
    if not is_data_frame(table):
        raise InputError(
            "Examples are a path, a data frame, or a dict of the columns sequence, start, end and "
            f"name, not {type(table).__name__}."
        )
    return frame_tables(table, 0).popitem()[1]


def _steps(
    intervals: Intervals, own: Array, sequences: Sequences, index: int, places: Array
) -> Array:
    """Return (I, 2): the first step and the stop of the intervals `own`, within their sequence."""
    start = sequences.starts[index]
    rows = slice(start, start + sequences.lengths[index])
    times = times_as_counted(sequences, rows, intervals)
    step = np.median(np.diff(times)) if len(times) > 1 else 1
    begins, ends, slack = intervals.start[own], intervals.end[own], SLACK * step
    # The last step lasts until the next would come, and resampling may have dropped rows there.
    closing = intervals.in_seconds or intervals.open_ended or sequences.covers is not None
    last = times[-1] + step + (slack if closing else -slack)
    spelled = (np.arange(len(times)) if sequences.times is None else sequences.times[rows])[[0, -1]]
    for one in own[(begins < times[0] - step / 2) | (ends > last)][:1]:
        raise InputError(
            f"{places[one]}: this lies outside '{sequences.ids[index]}', which runs from "
            f"{spelled[0]} to {spelled[1]}."
        )
    first = np.searchsorted(times, begins - slack)
    stop = np.searchsorted(times, ends + (-slack if intervals.open_ended else slack), side="right")
    for one in own[stop <= first][:1]:
        raise InputError(f"{places[one]}: '{sequences.ids[index]}' has no step in this time.")
    return np.c_[first, stop]
