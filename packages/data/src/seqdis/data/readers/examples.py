"""Examples: intervals that teach, and so must each lie within one recording."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import listed
from seqdis.core.data.partners import recordings_of
from seqdis.core.data.sequences import Array, times_at
from seqdis.core.reading.in_memory import is_data_frame
from seqdis.core.refining.examples import NamedBouts
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.id_spellings import similar_label_notices
from seqdis.data.readers.interval_labels import placed, spans, times_as_counted
from seqdis.data.readers.intervals import COLUMNS, Intervals, intervals_in
from seqdis.data.readers.table_files import file_records, frame_cells

_IN_A_GAP = "nothing was recorded in this time."


def read_examples(table: Path | Any, sequences: Sequences, encoding: str = "utf-8") -> NamedBouts:
    """Place the named rows of a file, a data frame or a dict of columns."""
    read = intervals_in(interval_cells(table, encoding), named_by_policy=False)
    intervals, owners = placed(read, sequences)
    places = np.array([f"{intervals.origin}, row {row}" for row in intervals.rows.tolist()])
    named, recordings = intervals.names != "", recordings_of(sequences)
    # Only the animals of one recording can share an example.
    recordings = np.arange(len(sequences)) if sequences.anchors is None else recordings
    owner, faults, found = np.full(len(places), -1), dict[int, str](), [np.empty((0, 3), int)]
    for index, own in enumerate(owners):
        if not (own := own[named[own]]).size:
            continue
        if (again := own[(owner[own] >= 0) & (recordings[owner[own]] != recordings[index])]).size:
            ids = sequences.ids[[owner[again[0]], index]]
            raise InputError(
                f"{places[again[0]]}: this fits both {listed(ids)}. Give the whole id."
            )
        steps, causes = _steps(intervals.only(own), sequences, index)
        owner[own] = index
        faults |= dict(zip(own.tolist(), causes.tolist(), strict=True))
        found.append(np.c_[own, sequences.starts[index] + steps][causes == ""])
    rows, first, stop = np.array(sorted(np.concatenate(found).tolist()), int).reshape(-1, 3).T
    lost = np.setdiff1d(np.flatnonzero(named), rows).tolist()
    shown = set(intervals.names[rows])
    empty = [row for row in lost if faults.get(row) == _IN_A_GAP and intervals.names[row] in shown]
    for row in np.setdiff1d(lost, empty)[:1]:
        said = [column[row] for column in intervals.owners.values()][:1]
        lacking = f"the data has no sequence {listed(said)}. It has {listed(sequences.ids)}."
        raise InputError(f"{places[row]}: {faults.get(row, lacking)}")
    if intervals.unit == "seconds" and not intervals.open_ended:
        # In seconds, one bout commonly ends at the very moment at which the next begins.
        stop = stop - (np.isin(stop - 1, first) & (stop - first > 1))
    skipped = f"{intervals.origin}: rows without a name are left out: {(~named).sum():,}."
    return NamedBouts(
        first=first,
        stop=stop,
        names=intervals.names[rows],
        places=places[rows],
        notices=(
            *[skipped] * (not named.all()),
            *(
                f"{places[row]}: {_IN_A_GAP} Such rows are skipped: {len(empty):,}."
                for row in empty[:1]
            ),
            *similar_label_notices(np.unique(intervals.names).tolist()),
        ),
    )


def interval_cells(table: Path | Any, encoding: str, what: str = "examples") -> Cells:
    """Open a file, a data frame or a dict of columns. Messages call its rows `what`."""
    if isinstance(table, Path):
        if not table.is_file():
            raise InputError(f"There is no file of {what} '{table}'.")
        return file_records(table, encoding, COLUMNS)
    if isinstance(table, Mapping):
        try:
            return Cells.typed(pl.DataFrame(dict(table)), f"The {what}")
        except (pl.exceptions.PolarsError, TypeError) as error:
            raise InputError(
                f"The {what} are not equally long columns of one type each."
            ) from error
    if not is_data_frame(table):
        raise InputError(
            f"{what.capitalize()} are a path, a data frame, or a dict of columns, not "
            f"{type(table).__name__}."
        )
    return frame_cells(table, 0)


def _steps(intervals: Intervals, sequences: Sequences, index: int) -> tuple[Array, Array]:
    """Return the first step and the stop (I, 2) of a sequence's intervals, and any fault (I,)."""
    times, name = times_as_counted(sequences, index, intervals), sequences.ids[index]
    step = np.median(np.diff(times)) if len(times) > 1 else 1
    # The last step lasts until the next would come, and resampling may have dropped rows there.
    closing = intervals.unit == "seconds" or intervals.open_ended or sequences.covers is not None
    last = np.inf if intervals.by_step else times[-1] + step * (1.001 if closing else 0.999)
    ends = times_at(sequences, sequences.starts[index] + np.array([0, len(times) - 1]))
    first, stop = spans(intervals, times)
    outside = (intervals.start < times[0] - step / 2) | (intervals.end > last)
    after = sequences.starts[index] + first.clip(max=len(times) - 1)
    in_gap = (stop <= first) & (False if sequences.gaps is None else sequences.gaps[after])
    faults = (
        f"this lies outside '{name}', which runs from {ends[0]} to {ends[1]}.",
        _IN_A_GAP,
        f"'{name}' has no step in this time.",
    )
    return np.c_[first, stop], np.select([outside, in_gap, stop <= first], faults, "")
