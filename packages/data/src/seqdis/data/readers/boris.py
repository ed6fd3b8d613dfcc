"""From the clock of a BORIS observation to that of each video.

BORIS adds the observation's time offset to every event, and counts on through the videos of a
player. It lists them as "player #1:a.mp4;b.mp4|player #2:c.mp4", and their lengths likewise.
"""

import re

import numpy as np
from attrs import evolve

from seqdis.core import InputError, Sequences
from seqdis.core.data.column_names import find, listed
from seqdis.data.readers.id_spellings import matching_rows
from seqdis.data.readers.intervals import Intervals

_PLAYER = re.compile(r"\|?player #\d+: ?")
# An offset of a date makes the events dates.
_EARLIEST_DATE = 6e8


def in_time_of_videos(intervals: Intervals, sequences: Sequences, ids: list[str]) -> Intervals:
    """Take off the offset and, if the recordings are the videos, give each its own events."""
    offsets, times = intervals.offsets, sequences.times
    if times is not None and (times.dtype.kind in "UM" or times[0] > _EARLIEST_DATE):
        offsets = np.where(offsets > _EARLIEST_DATE, 0, offsets)
    intervals = evolve(intervals, start=intervals.start - offsets, end=intervals.end - offsets)
    source = find("source", intervals.owners)
    if source is None or intervals.durations is None:
        _refuse_unknown_lengths(intervals, ids)
        return intervals
    pieces, watched = [], set()
    for row, own in enumerate(zip(intervals.owners[source], intervals.durations, strict=True)):
        start, end = intervals.start[row], intervals.end[row]
        for video, begins, ends in _videos(*own, f"{intervals.origin}, row {intervals.rows[row]}"):
            watched.add(video)
            if start < ends and (end > begins or start >= begins):
                pieces.append((row, video, max(start, begins) - begins, min(end, ends) - begins))
    if not any(matching_rows(list(watched), ids)):
        return intervals
    if not any(matching_rows([piece[1] for piece in pieces], ids)):
        raise InputError(f"{intervals.origin} has no event in the videos of {listed(ids)}.")
    rows, videos, start, end = map(np.array, zip(*pieces, strict=True))
    cut = intervals.only(rows)
    # An observation of several videos can no longer stand for one recording.
    single = np.char.count(cut.owners[source], ";") + np.char.count(cut.owners[source], "|") == 0
    owners = {name: np.where(single, own, "") for name, own in cut.owners.items()}
    return evolve(cut, start=start, end=end, owners=owners | {source: videos})


def _videos(source: str, durations: str, place: str) -> list[tuple[str, float, float]]:
    """Return each video with the times at which it begins and ends. The last never ends."""
    players = _PLAYER.split(source)[1:]
    videos = [] if players else [(source, 0.0, np.inf)]
    for player, lengths in zip(players, durations.split("|") * len(players), strict=False):
        names = player.split(";")
        try:
            ends = np.cumsum([float(one.replace(",", ".")) for one in lengths.split(";")[:-1]])
            videos += zip(names, [0, *ends], [*ends, np.inf], strict=True)
        except ValueError as error:
            raise InputError(
                f"{place}: '{lengths}' is not a duration for each of {listed(names)}."
            ) from error
    return videos


def _refuse_unknown_lengths(intervals: Intervals, ids: list[str]) -> None:
    """Before version 8, BORIS named an event's video, but not when that begins."""
    observation = find("observationid", intervals.owners)
    media = find("mediafile", intervals.owners) or find("mediafilepath", intervals.owners)
    if not observation or not media:
        return
    for name in np.unique(intervals.owners[observation]):
        videos = np.unique(intervals.owners[media][intervals.owners[observation] == name]).tolist()
        if len(videos) > 1 and any(matching_rows(videos, ids)):
            raise InputError(
                f"{intervals.origin}: the times of '{name}' run on through {listed(videos)}, whose "
                "lengths are not given. Export the events again with BORIS 8 or later."
            )
