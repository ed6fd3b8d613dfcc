"""Tables with a row for each step: one file, a folder of them, or a data frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find, listed
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.channels import choose_channels
from seqdis.data.readers.components import TABLE_SUFFIXES
from seqdis.data.readers.folders import files_to_read, join_files
from seqdis.data.readers.meta import with_meta
from seqdis.data.readers.table_files import DATA_FRAME, file_cells, frame_cells
from seqdis.data.readers.tidy import columns_meant, tidy_sequences


def read_table(source: Path | Any, config: TableConfig) -> Sequences:
    origin = str(source) if isinstance(source, Path) else DATA_FRAME
    read: dict[str, Sequences] = {}
    notices: list[str] = []
    points: set[str] = set()
    labelled = False
    values = 0
    for name, cells in _tables(source, config, notices):
        read[name] = tidy_sequences(cells, config, name)
        points.update(read[name].channels if cells.poses else ())
        labelled |= bool(config.label and find(config.label, cells.frame.columns))
        values += read[name].values.size
        check_size(origin, rows=values, columns=1)
        del cells
    folder = isinstance(source, Path) and source.is_dir()
    sequences = join_files(read, source) if folder else read[name]
    if missing := [name for name in config.channels if not columns_meant(name, sequences.channels)]:
        raise InputError(f"{origin} has no column {listed(missing)}, which is needed as a channel.")
    if not sequences.channels:
        raise InputError(f"{origin} has no column of numbers. {' '.join(sequences.notices)}")
    poses = points.issuperset(sequences.channels)
    sequences = choose_channels(sequences.noting(*notices), config, origin, poses=poses)
    return with_meta(sequences, config, labelled=labelled)


def _tables(source: Any, config: TableConfig, notices: list[str]) -> Iterator[tuple[str, Cells]]:
    """Yield one table at a time with its name, and add to `notices` what is skipped."""
    if not isinstance(source, Path):
        yield "0", frame_cells(source, config.min_likelihood)
        return
    files, skipped = files_to_read(source, TABLE_SUFFIXES, config)
    notices += skipped
    check_size(source, size=sum(file.stat().st_size for file in files.values() if file.exists()))
    for name, file in files.items():
        yield name, file_cells(file, config.min_likelihood)
