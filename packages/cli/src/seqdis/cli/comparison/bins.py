"""Use over the course of a recording: the time in each policy, in bins of one length."""

from typing import Self

import numpy as np
from attrs import frozen

from seqdis.cli.durations import parse_duration
from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.core.inference.seconds import seconds_at
from seqdis.core.inference.segments import Bouts, Segments

_MOST_BINS = 100


@frozen(kw_only=True)
class Bin:
    """A length of time, in `unit`: "s" or "steps"."""

    length: float
    unit: str

    @classmethod
    def parsed(cls, text: str | float) -> Self:
        """Read "5min" or "30 s". A bare number counts steps."""
        length, in_seconds = parse_duration(text, "--bin")
        if not length:
            raise InputError("--bin must be longer than 0.")
        return cls(length=length, unit="s" if in_seconds else "steps")

    def times(self, segments: Segments, bouts: Bouts, owner: Array) -> Array:
        """Return (sequences, K, bins): the time in each policy, from each sequence's first step.

        `owner` is the sequence of each bout. The end of a recording counts if it fills half a bin.
        """
        start, end = (each / self.length for each in self._spans(segments, bouts, owner))
        filled = np.zeros(len(segments.ids))
        np.maximum.at(filled, owner, np.floor(end + 0.5))
        if not 2 <= (count := filled.max()) <= _MOST_BINS:
            raise InputError(
                f"The longest recording lasts {end.max(initial=0) * self.length:,.6g} {self.unit}. "
                f"--bin must cut it into 2 to {_MOST_BINS} bins, not {count:,.0f}."
            )
        times = np.zeros((len(filled), segments.probability.shape[1], int(count)))
        for index in range(int(count)):
            within = end.clip(index, index + 1) - start.clip(index, index + 1)
            # Rounding in the times must not put a bout into the next bin too.
            kept = (index < filled[owner]) & (within > 1e-6)
            np.add.at(times[..., index], (owner, bouts.policy), within * kept)
        return times

    def _spans(self, segments: Segments, bouts: Bouts, owner: Array) -> tuple[Array, Array]:
        starts = segments.lengths.cumsum() - segments.lengths
        if self.unit == "steps":
            return bouts.first - starts[owner], bouts.first - starts[owner] + bouts.duration
        start, end = bouts.in_seconds()
        assert segments.seconds is not None
        if np.isnan(start).any():
            lost = bouts.ids[np.isnan(start)][0]
            raise InputError(
                f"The times of {lost} do not tell how long its gaps are. Bin by steps."
            )
        about = segments.times, segments.seconds, segments.begins
        zero = np.concatenate(
            [
                seconds_at(np.zeros(1, int), *(column[rows] for column in about))
                for rows in map(slice, starts, starts + segments.lengths)
            ]
        )
        return start - zero[owner], end - zero[owner]
