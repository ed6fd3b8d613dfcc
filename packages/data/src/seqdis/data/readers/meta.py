"""A table about the sequences or their files, such as the animal and its group."""

from pathlib import Path
from unicodedata import normalize

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.config.recordings import RecordingConfig
from seqdis.core.data.column_names import find, listed, plain
from seqdis.core.data.sequences import Array
from seqdis.core.errors import suggest
from seqdis.data.readers.id_spellings import matching_rows, similar_label_notices


def read_meta(
    path: Path, ids: Array, columns: list[str], encoding: str = "utf-8"
) -> dict[str, Array]:
    """Return, for each of `columns`, the text that the table gives to each of `ids`.

    The key is whichever column matches the most ids: by the id itself, or by its file's name.
    """
    from seqdis.data.readers.table_files import file_records

    cells = file_records(path, encoding, set(map(plain, columns)))
    known = cells.frame.columns
    texts = {name: cells.text(name).fill_null("").to_list() for name in known}
    matches = {key: matching_rows(texts[key], ids) for key in known}
    key = max(known, key=lambda key: (sum(map(bool, matches[key])), len(set(texts[key]))))
    if absent := [one for one, rows in zip(ids, matches[key], strict=True) if not rows]:
        raise InputError(f"{path} has no row for {listed(absent)} in its column '{key}'.")
    result = {}
    for name in columns:
        if (column := find(name, known)) is None:
            raise InputError(f"{path} has no column '{name}'. {suggest(name, known)}")
        texts[column] = [normalize("NFC", cell).replace("\xa0", " ") for cell in texts[column]]
        for one, (first, *others) in zip(ids, matches[key], strict=True):
            if not texts[column][first]:
                raise cells.refusal(first, column, f"the value for '{one}' is missing.")
            for other in others:
                if texts[column][other] != texts[column][first]:
                    cause = f"'{one}' has another value in row {cells.rows[first]}."
                    raise cells.refusal(other, column, cause)
        result[name] = np.array([texts[column][rows[0]] for rows in matches[key]])
    return result


def _with_intervals(sequences: Sequences, path: Path, config: RecordingConfig) -> Sequences:
    from seqdis.data.readers.interval_labels import names_by_step
    from seqdis.data.readers.intervals import read_intervals

    timed = evolve(
        sequences,
        rate=sequences.rate if sequences.covers is not None else config.fps or sequences.rate,
    )
    file = Path(config.source) if Path(config.source).is_file() else None
    intervals, dates = read_intervals(path, config.encoding), getattr(config, "time_format", None)
    names, notices = names_by_step(intervals, timed, file, dates)
    if not (names != "").any():
        fault = (
            f"No interval of {path} meets a step of {listed(sequences.ids)}. "
            "Are its sequences and times those of the data?"
        )
        if "labels" not in config.optional:
            raise InputError(fault)
        return sequences.noting(fault)
    return evolve(sequences, labels=None, step_labels=names, class_names=()).noting(*notices)


def with_meta(
    sequences: Sequences, config: RecordingConfig, *, labelled: bool = False
) -> Sequences:
    """Take from `--meta` the groups and labels that the data lacks, and labels from `--labels`.

    `labelled` says that the data itself has the column of `--label`.
    """
    if config.labels:
        sequences, labelled = _with_intervals(sequences, Path(config.labels), config), True
    wanted = {}
    if config.split_by and sequences.groups is None:
        wanted["groups"] = config.split_by
    if config.label and not labelled and (config.meta or "label" not in config.optional):
        wanted["labels"] = config.label
    if config.meta is None:
        if wanted:
            raise InputError(
                f"{config.source} has no column {listed(wanted.values())}. "
                "Give a table that has it, with a row for each sequence, as --meta."
            )
        return sequences
    if not wanted and not config.optional:
        raise InputError(
            "--meta would have no effect: name a column of it with --split-by or --label."
        )
    if not wanted:
        return sequences
    found = read_meta(Path(config.meta), sequences.ids, list(wanted.values()), config.encoding)
    if "groups" in wanted:
        sequences = evolve(sequences, groups=found[wanted["groups"]])
    if "labels" in wanted:
        labels = found[wanted["labels"]]
        sequences = evolve(sequences, labels=labels, step_labels=None, class_names=())
        sequences = sequences.noting(*similar_label_notices(np.unique(labels).tolist()))
    return sequences
