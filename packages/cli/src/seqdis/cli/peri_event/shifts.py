"""A circular-shift test of event-triggered averages, corrected by the maximum statistic.

All events of a recording move by one random offset, which keeps their spacing and the trace's
autocorrelation. They move only within the period in which they occur, so that a slow change over
the session is not taken for a response.
"""

import math

import numpy as np
from scipy import fft

from seqdis.cli.peri_event.averages import Recording, mean_of_units
from seqdis.core.data.sequences import Array
from seqdis.core.pass_progress import tell_progress

SHIFTS = 1999
_MAX_BINS = 24
# Offsets are multiples of this share of a bin.
_RESOLUTION = 8
# The period reaches at least this many windows past the first event and the last.
_MARGIN = 5


def shift_test(groups: list[list[list[Recording]]], edges: Array, seed: int) -> tuple[Array, Array]:
    """Return (groups, kinds, channels, bins) the mean under shifts, and the corrected p.

    Neighbouring bins are tested together. `groups` lists the recordings of each unit.
    """
    joined = -(-(len(edges) - 1) // _MAX_BINS)
    blocks = (np.arange(len(edges) - 1) - np.abs(edges).argmin()) // joined
    blocks -= blocks[0]
    wide = np.r_[edges[np.unique(blocks, return_index=True)[1]], edges[-1]]
    random, offsets = np.random.default_rng(seed), dict[object, Array]()
    for recording in (one for group in groups for unit in group for one in unit):
        # The first offset is none, so what was observed is one of the shifts.
        offsets.setdefault(recording.source, np.r_[0, random.random(SHIFTS)])
    first = groups[0][0][0]
    shape = len(groups), len(first.events), first.trace.values.shape[1]
    expected, observed = np.empty((2, *shape, len(wide) - 1))
    highest = np.full(SHIFTS + 1, -np.inf)
    for done, (group, kind, channel) in enumerate(np.ndindex(shape), 1):
        units = [_shifted_means(unit, kind, channel, wide, offsets) for unit in groups[group]]
        means = mean_of_units(np.array(units))
        expected[group, kind, channel] = mean_of_units(means)
        scores = _scores(means)
        observed[group, kind, channel] = np.where(np.isnan(means[0]), np.nan, scores[0])
        highest = np.maximum(highest, scores.max(1))
        tell_progress("Shifting the events", done / math.prod(shape))
    p = 1 - np.searchsorted(np.sort(highest), observed - 1e-9) / len(highest)
    return expected[..., blocks], np.where(np.isnan(observed), np.nan, p)[..., blocks]


def _scores(means: Array) -> Array:
    """Return (shifts, bins) absolute z-scores, on a scale that all curves share.

    A rare policy has a heavy tail, and would otherwise supply the maximum of every shift.
    """
    deviations = np.nan_to_num(means - mean_of_units(means))
    scale = 1e-9 * np.nan_to_num(np.abs(means)).max() + 1e-12
    spread = np.sqrt((deviations**2).mean(0))
    z = np.abs(deviations) / np.where(spread > scale, spread, np.inf)
    usual, rare = np.quantile(z.max(1), [0.5, 0.99])
    return np.asarray((z - usual) / max(rare - usual, 0.5))


def _shifted_means(
    unit: list[Recording], kind: int, channel: int, edges: Array, offsets: dict[object, Array]
) -> Array:
    """Return (shifts, bins). One circular cross-correlation gives the sums at every offset."""
    step, sums = np.diff(edges).max() / _RESOLUTION, np.zeros((2, SHIFTS + 1, len(edges) - 1))
    lags = np.round(edges / step).astype(int)
    for recording in unit:
        if not len(events := recording.events[kind]):
            continue
        margin = max(np.ptp(events) / len(events), _MARGIN * (edges[-1] - edges[0]))
        begin, end = recording.trace.span
        # Every window lies within the period, so that none wraps round before it is shifted.
        begin = min(max(begin, events.min() - margin), events.min() + edges[0] - step)
        end = max(min(end, events.max() + margin), events.max() + edges[-1] + step)
        size = fft.next_fast_len(int((end - begin) / step) + 1, real=True)
        binned = recording.trace.integrals(channel, begin + step * np.arange(size + 1))
        train = np.bincount(np.round((events - begin) / step).astype(int) % size, minlength=size)
        by_lag = fft.irfft(fft.rfft(binned) * fft.rfft(train).conj(), size)
        running = np.c_[np.zeros(2), by_lag.cumsum(1)]
        turns, places = np.divmod(
            (offsets[recording.source][:, None] * size).astype(int) + lags, size
        )
        sums += np.diff(running[:, places] + turns * running[:, -1, None, None])
    return np.asarray(sums[0] / np.where(sums[1] > 1e-3 * step, sums[1], np.nan))
