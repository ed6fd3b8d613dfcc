"""Which intervals belong to which sequence."""

import numpy as np

from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import find, listed, plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.id_spellings import matching_rows, spellings
from seqdis.data.readers.intervals import Intervals


def owned(intervals: Intervals, sequences: Sequences, ids: list[str]) -> list[Array]:
    """Return each sequence's intervals: those of its recording, and of these its own subject's.

    `ids` name the sequences, where possible with their file.
    """
    subjects = intervals.individuals
    by_recording: dict[tuple[int, ...], list[int]] = {}
    for index, found in enumerate(_of_recordings(intervals, sequences, ids)):
        by_recording.setdefault(tuple(found), []).append(index)
    result: list[Array] = [np.empty(0, int)] * len(ids)
    for listing, members in by_recording.items():
        rows = np.array(listing, int)
        named = sorted(set(subjects[rows].tolist()) - {""})
        whose = {index: _subjects_of(ids[index], named) for index in members}
        if not any(whose.values()):
            # A film shows all its subjects, but a track is of one.
            if named and (len(members) > 1 or (len(named) > 1 and sequences.kind == "series")):
                raise InputError(
                    f"{intervals.origin} names the subjects {listed(named)}, but the data has "
                    f"{listed(sequences.ids[members])}. Give each subject the id of its sequence, "
                    "or keep the rows of one."
                )
            whose = dict.fromkeys(members, named)
        for index, own in whose.items():
            result[index] = rows[np.isin(subjects[rows], ["", *own])]
    return result


def _subjects_of(name: str, subjects: list[str]) -> list[str]:
    """A subject is the id, its file, or a part of it such as the animal in FILE/ANIMAL."""
    exact = [one for one in subjects if one in (*spellings(name), *name.split("/"))]
    return exact or [one for one in subjects if plain(one) in map(plain, name.split("/"))]


def _of_recordings(intervals: Intervals, sequences: Sequences, ids: list[str]) -> list[list[int]]:
    """Match by whichever column names most of the sequences, or else take all for one recording."""
    columns = [column.tolist() for column in intervals.owners.values()]
    readings = [matching_rows(column, ids) for column in columns]
    if any(map(any, readings)):
        return max(readings, key=lambda reading: sum(map(bool, reading)))
    subjects = intervals.individuals.tolist()
    by_subject = matching_rows(subjects, ids)
    recordings = list(zip(*columns, strict=True))
    for name, rows in zip(ids, by_subject, strict=True):
        if columns and len({recordings[row] for row in rows}) > 1:
            raise InputError(
                f"{intervals.origin} has '{name}' in several recordings, and none is called like "
                f"the data: {listed(sorted({columns[0][row] for row in rows}))}."
            )
    several = len(set(recordings)) > 1 or find("sequence", intervals.owners)
    one_file = len({name.rpartition("/")[0] or name for name in ids}) == 1
    if not several and (len(ids) == 1 or (sequences.body_parts and one_file) or any(subjects)):
        return [list(range(len(subjects)))] * len(ids)
    if not columns and not any(subjects):
        raise InputError(
            f"{intervals.origin} needs a column 'sequence', with {listed(sequences.ids)}."
        )
    return by_subject
