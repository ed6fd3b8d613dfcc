"""Event-triggered averages of each unit, and confidence intervals over the units."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from attrs import frozen
from scipy import stats

from seqdis.cli.comparison.permutation import CONFIDENCE
from seqdis.core.data.sequences import Array

_EVENTS_PER_CHUNK = 4096
# Seconds. Less than this of a bin is a rounding error, not data.
_MIN_KNOWN = 1e-6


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


def summarised(
    groups: Iterable[list[list[Recording]]], edges: Array, *, shares: bool
) -> dict[str, Any]:
    """Return each group's mean over its units, the interval, and how much data is behind them."""
    rows = []
    for units in groups:
        means, counts = np.stack([unit_average(one, edges) for one in units], 1)
        limits = share_interval(means, counts) if shares else t_interval(means)
        curves = [mean_of_units(means), *limits]
        curves = [own.round(9).clip(0, 1) for own in curves] if shares else curves
        rows.append((*curves, (counts > 0).sum(0), counts.sum(0).astype(int)))
    names = ("mean", "low", "high", "units", "counts")
    return dict(zip(names, map(np.stack, zip(*rows, strict=True)), strict=True))


def unit_average(recordings: list[Recording], edges: Array) -> tuple[Array, Array]:
    """Return (kinds, channels, bins) the mean of one unit, and how many events have data there."""
    kinds, channels = len(recordings[0].events), recordings[0].trace.values.shape[1]
    total, known, count = np.zeros((3, kinds, channels, len(edges) - 1))
    for recording in recordings:
        for kind, channel in np.ndindex(kinds, channels):
            events = recording.events[kind]
            for first in range(0, len(events), _EVENTS_PER_CHUNK):
                times = events[first : first + _EVENTS_PER_CHUNK, None] + edges
                integral, seconds = recording.trace.integrals(channel, times)
                total[kind, channel] += integral.sum(0)
                known[kind, channel] += seconds.sum(0)
                count[kind, channel] += (seconds > _MIN_KNOWN).sum(0)
    return total / np.where(count > 0, known, np.nan), count


def mean_of_units(means: Array) -> Array:
    """Average over the first axis, without the units that have no value."""
    units = np.isfinite(means).sum(0)
    return np.asarray(np.nansum(means, 0) / np.where(units > 0, units, np.nan))


def t_interval(means: Array) -> tuple[Array, Array]:
    """Return Student's interval for the mean over the first axis. One unit has none."""
    mean, variance, dof = _moments(means)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, dof) * np.sqrt(variance)
    return mean - margin, mean + margin


def share_interval(means: Array, events: Array) -> tuple[Array, Array]:
    """Return the Wilson interval at the effective sample size of Korn and Graubard.

    It is near Student's interval for common policies. For rare ones that is too narrow, and has no
    width where no unit shows the policy. The effective size is at most the number of events.
    """
    share, variance, dof = _moments(means)
    share = share.clip(0, 1)
    # Units count equally, so those with few events set the binomial variance of the mean.
    inverse = (1 / np.where(events > 0, events, np.inf)).sum(0)
    least = inverse / (dof + 1) ** 2
    spread = share * (1 - share)
    z, t = stats.norm.ppf((1 + CONFIDENCE) / 2), stats.t.ppf((1 + CONFIDENCE) / 2, dof)
    # z² over the effective sample size.
    width = np.maximum(z**2 * least, t**2 * variance / np.where(spread > 0, spread, np.inf))
    centre, margin = share + width / 2, np.sqrt(width * spread + width**2 / 4)
    return (centre - margin) / (1 + width), (centre + margin) / (1 + width)


def _moments(means: Array) -> tuple[Array, Array, Array]:
    """Return the mean, its variance, and the degrees of freedom, NaN if there are none."""
    mean, units = mean_of_units(means), np.isfinite(means).sum(0)
    dof = np.where(units > 1, units - 1, np.nan)
    return mean, np.nansum((means - mean) ** 2, 0) / (dof * (dof + 1)), dof
