"""Placing a table of intervals on the data: which sequence each is of, and which steps."""

from pathlib import Path

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import find, listed, plain
from seqdis.core.data.layout import RATE_TOLERANCE
from seqdis.core.data.on_disk import blocks, gathered
from seqdis.core.data.sequences import Array
from seqdis.data.readers.boris import in_time_of_videos
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.id_spellings import matching_rows, similar_label_notices, spellings
from seqdis.data.readers.intervals import Intervals
from seqdis.data.readers.timing.times import epoch_tick, hours_set_back, read_times

_FIRST_ROWS = 1000


def names_by_step(
    intervals: Intervals,
    sequences: Sequences,
    file: Path | None = None,
    time_format: str | None = None,
) -> tuple[Array, list[str]]:
    """Return (S,) names, "" where there is none, and notices. Of two, the shorter interval wins."""
    intervals, owners = placed(intervals, sequences, file)
    names, codes = np.unique(np.r_[[""], intervals.names], return_inverse=True)
    steps = np.zeros(len(sequences.values), np.min_scalar_type(len(names)))
    used, overlaps = np.zeros(len(intervals.names), bool), 0
    for index, own in enumerate(owners):
        if not own.size:
            continue
        start, mine = sequences.starts[index], intervals.only(own)
        firsts, stops = spans(mine, times_as_counted(sequences, index, mine, time_format))
        used[own] |= stops > firsts
        for one in np.argsort(firsts - stops, kind="stable"):
            stretch = steps[start + firsts[one] : start + stops[one]]
            # Where one ends just as the next begins, they do not overlap.
            overlaps += int(np.count_nonzero(stretch[1:-1]))
            stretch[:] = codes[own[one] + 1]
    notices = similar_label_notices(names.tolist())
    if not used.all():
        notices.append(
            f"Intervals that meet no step of the data: {(~used).sum():,} of {len(used):,}."
        )
    if overlaps:
        notices.append(f"Where intervals overlap, the shorter names the step: {overlaps:,} steps.")
    return gathered(names[block] for block in blocks(steps)), notices


def placed(
    intervals: Intervals, sequences: Sequences, file: Path | None = None
) -> tuple[Intervals, list[Array]]:
    """Return the intervals in the times of their recordings, and the indices of each sequence's.

    `file` holds all the sequences, and so may name them.
    """
    ids = list(map(str, sequences.ids))
    columns = (column.tolist() for column in intervals.owners.values())
    if file and not any(any(matching_rows(column, ids)) for column in columns):
        ids = [name if name == file.name else f"{file.name}/{name}" for name in ids]
    intervals = in_time_of_videos(intervals, sequences, ids)
    if intervals.unit == "own" and _look_like_seconds(intervals, sequences):
        intervals = evolve(intervals, unit="seconds")
    return intervals, _by_sequence(intervals, sequences, ids)


def spans(intervals: Intervals, times: Array) -> tuple[Array, Array]:
    """Return the first step of each interval, and the one after its last."""
    step = np.median(np.diff(times)) if len(times) > 1 else 0
    # Times that were rounded on their way through a file still meet their step.
    slack = 0.45 * step if intervals.by_step else 1e-3 * step
    if intervals.unit == "seconds":
        slack = max(slack, min(5e-4, step / 10))
    ends = intervals.end + (-slack if intervals.open_ended else slack)
    return np.searchsorted(times, intervals.start - slack), np.searchsorted(times, ends, "right")


def times_as_counted(
    sequences: Sequences, index: int, intervals: Intervals, time_format: str | None = None
) -> Array:
    """Return the times of one sequence as its intervals count them."""
    rows = slice(sequences.starts[index], sequences.starts[index] + sequences.lengths[index])
    own = np.arange(rows.stop - rows.start) if sequences.times is None else sequences.times[rows]
    if intervals.unit == "frames":
        return _frames(sequences, index, own, intervals)
    in_seconds = intervals.unit == "seconds"
    moments = in_seconds and bool(epoch_tick(intervals.start.min()))
    if own.dtype.kind in "UM":
        text = pl.DataFrame({"time": own.astype("M8[us]") if own.dtype.kind == "M" else own})
        times = read_times(Cells.typed(text, "The data"), "time", False, time_format)
        seconds = times.ticks * (times.tick or 1)
        elapsed = seconds + 3600 * hours_set_back(seconds, np.zeros(len(own), int))
        if moments or (intervals.dated and not epoch_tick(seconds[0])):
            return elapsed if intervals.runs_on else np.maximum.accumulate(seconds)
        if not in_seconds:
            raise InputError(
                f"{intervals.origin}: the data has dates, so give dates, or 'start (s)'."
            )
        return elapsed - elapsed[0]
    if not in_seconds:
        return own
    if tick := epoch_tick(own[0]):
        return own * tick if moments else (own - own[0]) * tick
    return own * _seconds_in_one(own, sequences.rate or np.nan_to_num(intervals.fps[0]), intervals)


def _counts_frames(sequences: Sequences) -> bool:
    """Whether the times are frame numbers, and not dates, seconds or milliseconds."""
    times = sequences.times if sequences.own_times is None else sequences.own_times
    if times is None or times.dtype.kind not in "iu":
        return times is None
    step = np.median(np.diff(times[:_FIRST_ROWS])) if len(times) > 1 else 1
    return not epoch_tick(times[0]) and bool(step == 1 or step * (sequences.rate or 0) < 900)


def _look_like_seconds(intervals: Intervals, sequences: Sequences) -> bool:
    """Frames have no fractions. BORIS's binary table writes even whole seconds as 0.0, 1.0."""
    times = sequences.times if sequences.own_times is None else sequences.own_times
    if (times is not None and times.dtype.kind == "f") or not intervals.start.size:
        return False
    fractions = bool((np.r_[intervals.start, intervals.end] % 1).any())
    if not sequences.rate:
        return fractions and intervals.by_step
    if fractions and sequences.own_times is None and _counts_frames(sequences):
        return True
    fits = intervals.end.max() <= 1.1 * sequences.lengths.max() / sequences.rate + 1
    return bool(fits and (fractions or (intervals.by_step and intervals.start.dtype.kind == "f")))


def _frames(sequences: Sequences, index: int, times: Array, intervals: Intervals) -> Array:
    """Return the steps' frame numbers or, where the data has none, the numbers of their rows."""
    numbered, first = _counts_frames(sequences), sequences.starts[index]
    rows, count = np.arange(len(times)), len(times)
    if sequences.own_rows is not None and sequences.covers is not None:
        rows = sequences.own_rows[first + rows] - sequences.own_rows[first]
        count = sequences.covers[first : first + count].sum()
    if intervals.counts is None:
        # The frames may be those of a film that was taken beside the recording.
        ratio = intervals.fps[0] / (sequences.rate or np.nan)
        scale = ratio if sequences.covers is None and abs(ratio - 1) > RATE_TOLERANCE else 1
        return scale * (times if numbered else rows)
    # Tools disagree about the last frame or two of a video.
    given, frames = intervals.counts[0], times[-1] + 1 if numbered else -3
    if given != count and abs(given - frames) <= max(
        2, np.diff(times[-2:]).sum() if numbered else 0
    ):
        return times
    if abs(given - count) <= 2:
        return rows
    raise InputError(
        f"{intervals.origin} has {given:,} rows of labels, but '{sequences.ids[index]}' has "
        f"{count:,} rows. Add a column 'frame' or 'time (s)' that says where each belongs."
    )


def _seconds_in_one(times: Array, rate: float | None, intervals: Intervals) -> float:
    steps = np.diff(times)
    usual = steps[steps <= 5 * np.median(steps)].mean() if steps.any() else 1
    if not rate and (times % 1).any():
        return 1
    if not rate:
        raise InputError(
            f"{intervals.origin} has its times in seconds, but the rate of the data is not known. "
            "Give it with --fps."
        )
    tick = 1 / (rate * usual)
    round_tick = 10.0 ** np.round(np.log10(tick))
    return float(round_tick if usual != 1 and abs(tick / round_tick - 1) < 0.1 else tick)


def _by_sequence(intervals: Intervals, sequences: Sequences, ids: list[str]) -> list[Array]:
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
    if sequences.files is not None and (sequences.body_parts or sequences.anchors is not None):
        # An interval that names the file alone is of all its animals.
        for column, reading in zip(columns, readings, strict=True):
            own = {row for row, cell in enumerate(column) if cell in ids}
            for index, rows in enumerate(matching_rows(column, sequences.files)):
                reading[index] = sorted({*reading[index], *set(rows) - own})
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
