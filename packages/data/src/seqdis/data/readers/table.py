"""Tables with a row for each step: one file, a folder of them, or data frames."""

from collections import Counter
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed, plain, with_channels
from seqdis.core.pass_progress import tell_progress, watched_by
from seqdis.data.readers.cells import Cells, TooLarge
from seqdis.data.readers.channels import choose_channels
from seqdis.data.readers.folders import join_files, with_common_channels
from seqdis.data.readers.formats.choice import files_of_one_family
from seqdis.data.readers.large_table import large_table
from seqdis.data.readers.left_out import explained
from seqdis.data.readers.meta import with_meta
from seqdis.data.readers.requested import Requested
from seqdis.data.readers.spill import Spill
from seqdis.data.readers.table_files import (
    DATA_FRAME,
    chosen_tables,
    file_tables,
    frame_cells,
    is_read_in_pieces,
)
from seqdis.data.readers.tags import tag_columns
from seqdis.data.readers.tidy import Kind, Table, tidy_table
from seqdis.data.readers.timing.rates import Rates
from seqdis.data.readers.timing.resampling import at_even_steps


def read_table(source: Path | Any, config: TableConfig) -> Sequences:
    origin = str(source) if isinstance(source, Path) else DATA_FRAME
    if isinstance(source, list | tuple):
        cells = (
            frame_cells(one, config.min_likelihood, f"Data frame {n}")
            for n, one in enumerate(source)
        )
        read = {str(n): tidy_table(own, config, str(n)) for n, own in enumerate(cells)}
        table = _joined(read, Path("data"), by_folder=False)
    elif not isinstance(source, Path):
        table = tidy_table(frame_cells(source, config.min_likelihood), config, "0")
    elif source.is_dir():
        table = _folder(source, config)
    else:
        found = _opened(source, config, source.name)
        table = found if isinstance(found, Table) else _one_file(found, config, source.name, source)
    sequences, kind = table.sequences, table.kind
    if isinstance(source, Path) and sequences.files is None:
        sequences = evolve(sequences, files=np.full(len(sequences), source.name))
    if missing := Requested.among(sequences.channels, config.channels).absent:
        raise InputError(f"{origin} has no column {listed(missing)}, which is needed as a channel.")
    if not sequences.channels:
        notices = " ".join(explained(sequences).notices)
        raise InputError(f"{origin} has no column of numbers. {notices}")
    sequences = choose_channels(sequences, config, origin, poses=kind.poses, named=kind.named)
    sequences = at_even_steps(explained(sequences), table.rates, config, origin)
    return with_meta(sequences, config, labelled=kind.labelled)


def _opened(file: Path, config: TableConfig, name: str) -> Table | dict[str, Cells]:
    """Read a large file in pieces. What is wrong with those may be right in the whole."""
    if config.table or not is_read_in_pieces(file):
        return file_tables(file, config)
    try:
        return large_table(file, config, name)
    except InputError as error:
        fault = str(error)
    try:
        return file_tables(file, config)
    except TooLarge as error:
        raise InputError(f"{fault} So it cannot be read in pieces. {error}") from error


def _one_file(tables: dict[str, Cells], config: TableConfig, name: str, file: Path) -> Table:
    chosen = chosen_tables(tables, config.table, str(file))
    if len(chosen) == 1:
        return tidy_table(chosen.popitem()[1], config, name)
    # InfluxDB begins a new table for each type of value.
    if len({tuple(cells.frame.schema.items()) for cells in chosen.values()}) == 1:
        whole = reduce(lambda above, cells: cells.below(above), chosen.values())
        if tag_columns(whole, config):
            return tidy_table(evolve(whole, notices=()), config, name)
    read = {own: tidy_table(cells, config, own) for own, cells in chosen.items()}
    return _joined(read, file, by_folder=False)


def _folder(folder: Path, config: TableConfig) -> Table:
    files, notices = files_of_one_family(folder, config)
    spill, kept = Spill(), {}
    faults: dict[str, InputError] = {}
    for index, (name, file) in enumerate(files.items()):
        tell_progress("Reading", index / len(files))
        with watched_by(lambda *_: None):
            found = _opened(file, config, name)
        try:
            table = found if isinstance(found, Table) else _one_file(found, config, name, file)
        except InputError as error:
            if not isinstance(found, Table) and any(cells.poses for cells in found.values()):
                raise
            faults[name] = error
            continue
        kept[name] = table.spilled_to(spill)
    read = {name: table() for name, table in kept.items()}
    stacked = [table.sequences.channels for table in read.values() if table.kind.stacked]
    if 0 < len(stacked) < len(read) and not config.channels:
        # Animals that move apart in one file are as many in a file where they stay together.
        return _folder(folder, evolve(config, channels=stacked[0]))
    # Beside its poses, a tracker writes tables of errors and settings.
    points = {c for table in read.values() if table.kind.poses for c in table.sequences.channels}
    if faults and not points:
        raise next(iter(faults.values()))
    if points:
        read = {
            name: table
            for name, table in read.items()
            if table.kind.poses or points.issubset(table.sequences.channels)
        }
    if others := [name for name in files if name not in read]:
        notices.append(f"Skipped because they hold no poses: {listed(others)}.")
    table = _joined(read, folder, by_folder=True)
    return evolve(table, sequences=table.sequences.noting(*notices))


def _joined(tables: dict[str, Table], place: Path, *, by_folder: bool) -> Table:
    excluded = frozenset().union(*(table.excluded for table in tables.values()))
    parts = {}
    for name, table in tables.items():
        kept = [channel for channel in table.sequences.channels if channel not in excluded]
        parts[name] = with_channels(table.sequences, kept, name)
    notices = []
    if any(table.kind.poses for table in tables.values()) and (others := _of_other_bodies(parts)):
        parts = {name: part for name, part in parts.items() if name not in others}
        notices.append(f"Left out because they have other body parts: {listed(others)}.")
    parts, skipped = with_common_channels(parts, place)
    used = [tables[name] for name in parts]
    kind = Kind(*map(any, zip(*(table.kind for table in used), strict=True)))
    return Table(
        sequences=join_files(parts, place, by_folder=by_folder).noting(*notices, *skipped),
        rates=Rates.joined(
            [one.rates for one in used], [len(one.sequences.values) for one in used]
        ),
        kind=kind._replace(labelled=any(table.kind.labelled for table in tables.values())),
        excluded=excluded,
    )


def _of_other_bodies(files: dict[str, Sequences]) -> list[str]:
    """Return the files that lack some of the columns that would keep most of the values."""
    columns = {name: frozenset(map(plain, part.channels)) for name, part in files.items()}
    kinds = Counter(columns.values())
    common = max(kinds, key=lambda own: len(own) * sum(kinds[one] for one in kinds if own <= one))
    return [name for name, own in columns.items() if not common <= own]
