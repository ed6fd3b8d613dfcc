"""The `.ts` text format of the UEA and UCR archives: a line for each sequence."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import check_size
from seqdis.data.readers.folders import files_to_read, join_files
from seqdis.data.readers.meta import with_meta
from seqdis.data.readers.text.decoding import decoded


def read_ts(path: Path, config: RecordingConfig) -> Sequences:
    files, notices = files_to_read(path, (".ts",), config)
    check_size(path, size=sum(file.stat().st_size for file in files.values() if file.exists()))
    read = {name: _read_file(file, config.encoding) for name, file in files.items()}
    sequences = join_files(read, path) if path.is_dir() else read[path.name]
    return with_meta(sequences.noting(*notices), config)


def _read_file(path: Path, encoding: str) -> Sequences:
    try:
        with path.open("rb") as raw, decoded(raw, path, encoding) as file:
            return _parse(file, path)
    except InputError as error:
        if isinstance(error.__cause__, UnicodeError):
            raise InputError(f"{error} If it is a video, rename it to .mts.") from error
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _parse(lines: Iterable[str], path: Path) -> Sequences:
    tags: dict[str, str] = {}
    series: list[Array] = []
    labels: list[str] = []
    for number, line in enumerate(map(str.strip, lines), start=1):
        place = f"{path}, line {number}"
        if not line or line.startswith(("#", "%")):
            continue
        if "@data" not in tags:
            tag, value, *_ = *line.lower().split(), ""
            if not tag.startswith("@"):
                raise InputError(f"{place}: the UEA format has only @tags before @data.")
            if (tag, value) == ("@timestamps", "true"):
                raise InputError(f"{place}: time stamps are not read. Save the data as a table.")
            tags[tag] = value
            continue
        channels = line.split(":")
        if "true" in (tags.get("@classlabel"), tags.get("@targetlabel")):
            labels.append(channels.pop().strip())
        series.append(_steps(channels, place))
        if series[-1].shape[1] != series[0].shape[1]:
            raise InputError(
                f"{place}: {len(channels)} channels, but the first line has {series[0].shape[1]}."
            )
    sequences = Sequences.from_arrays(series, origin=str(path))
    # The targets of a regression are not classes.
    classes = tags.get("@classlabel") == "true"
    return evolve(sequences, labels=np.array(labels)) if classes else sequences


def _steps(channels: list[str], place: str) -> Array:
    """Return (T, C). A channel that ends early is missing from there on."""
    try:
        columns = [np.array(text.replace("?", "nan").split(","), float) for text in channels]
    except ValueError as error:
        raise InputError(f"{place}: {error}.") from error
    if not columns:
        raise InputError(f"{place}: there is no colon before a label. Is the line cut off?")
    steps = np.full((max(map(len, columns)), len(columns)), np.nan)
    for index, column in enumerate(columns):
        steps[: len(column), index] = column
    return steps
