"""Values over time, which can be averaged over any stretch whatever their rate."""

from typing import Self

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array


@frozen(eq=False)
class Trace:
    """C channels that are constant on each of M intervals, and unknown between them.

    Attributes:
        edges: (M, 2) when each interval begins and ends, in seconds and in order.
        values: (M, C). NaN is missing.
    """

    edges: Array
    values: Array

    @classmethod
    def held(cls, seconds: Array, values: Array, step: float, begins: Array) -> Self:
        """Hold each sample until the next one or, before a gap, for one `step`."""
        last = np.r_[begins[1:], True]
        return cls(np.c_[seconds, np.where(last, seconds + step, np.roll(seconds, -1))], values)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.edges[0, 0]), float(self.edges[-1, 1])

    def integrals(self, channel: int, times: Array) -> Array:
        """Return (2, ...) between neighbours on the last axis: the integral, and the time known."""
        values, lengths = self.values[:, channel], np.diff(self.edges)[:, 0]
        knots = np.maximum.accumulate(self.edges.ravel())
        known = ~np.isnan(values)
        totals = (
            np.r_[0, (lengths * part).cumsum()].repeat(2)[1:-1]
            for part in (np.where(known, values, 0), known)
        )
        return np.stack([np.diff(np.interp(times, knots, total)) for total in totals])


@frozen(kw_only=True, eq=False)
class Recording:
    """A trace, and on the same clock the times of each kind of event.

    Attributes:
        sequence: Its index in the data.
        source: Equal for animals that were recorded together. Their events are shifted together.
    """

    sequence: int
    source: object
    trace: Trace
    events: list[Array]
