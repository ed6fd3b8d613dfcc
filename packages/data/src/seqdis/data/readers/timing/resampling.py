"""Even steps at one rate: skipped frames are put back, and other rates are resampled."""

import warnings

import numpy as np
from attrs import evolve

from seqdis.core import Sequences
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed
from seqdis.core.data.layout import RATE_TOLERANCE
from seqdis.core.data.sequences import Array, count_within
from seqdis.data.readers.cells import check_size
from seqdis.data.readers.timing.rates import Rates, rounded

# Thinning keeps a recording's noise as it is, where filling in smooths it. So the common rate is
# a low one, but not that of a rare slow recording.
_SLOWER_SHARE = 0.2
# Without a unit, steps this many times apart are more likely in different units.
_WIDEST_RATIO = 20
_ON_A_ROW = 1e-3
_ABRUPT = 30


def at_even_steps(
    sequences: Sequences, measured: Rates, config: TableConfig, origin: str
) -> Sequences:
    """Return sequences at one rate that remember their own rows, if any had to change."""
    if measured.assumed and len(sequences) > 1 and _is_normalised_time(sequences):
        measured = evolve(measured, in_seconds=np.zeros(len(sequences), bool))
        sequences = evolve(sequences, rate=None)
    elif measured.assumed and not config.fps:
        sequences = sequences.noting(
            f"'{measured.assumed}' is taken for seconds; --fps changes that."
        )
    read = sequences
    if measured.skipped is not None:
        check_size(origin, rows=len(sequences.values), columns=len(sequences.channels))
        sequences = _with_skipped_frames(sequences, measured.skipped)
    ratios, rate = _ratios(sequences, measured, config)
    if (ratios != 1).any():
        check_size(
            origin, rows=int((sequences.lengths / ratios).sum()), columns=len(sequences.channels)
        )
        target = f"{rate:.4g} steps a second" if rate else "the rate of the others"
        sequences = _resampled(sequences, ratios).noting(
            f"Resampled to {target}: {listed(sequences.ids[ratios != 1])}."
        )
        sequences = evolve(sequences, rate=rate)
    else:
        sequences = evolve(sequences, rate=config.fps or sequences.rate)
        if config.resample and not sequences.rate and "resample" not in config.optional:
            sequences = sequences.noting("No rate is known, so nothing is resampled. Give --fps.")
    if (covers := sequences.covers) is None:
        return sequences
    return evolve(sequences, own_times=read.step_times, own_rows=covers.cumsum() - covers)


def _ratios(
    sequences: Sequences, measured: Rates, config: TableConfig
) -> tuple[Array, float | None]:
    """Return how many of its own steps each sequence has in a common one, and the common rate."""
    in_seconds = bool(measured.in_seconds.any())
    rates = np.where(measured.in_seconds == in_seconds, measured.rates, np.nan)
    common = _common_rate(np.where(np.isinf(measured.tolerances), np.nan, rates), sequences.lengths)
    ratios, tolerances = _beyond_tolerance(rates, common, measured.tolerances), measured.tolerances
    far_apart = np.abs(np.log(ratios)).max() > np.log(_WIDEST_RATIO)
    if not in_seconds and (far_apart or _is_normalised_time(sequences)):
        ratios[:] = 1
    # --fps says what the rate is. Only among several known rates does it choose the common one.
    if config.fps and not (in_seconds and (ratios != 1).any()):
        rates, tolerances = ratios * config.fps, np.full(len(ratios), RATE_TOLERANCE)
    elif not in_seconds:
        return ratios, None
    if config.resample and "resample" not in config.optional:
        tolerances = np.full(len(ratios), _ON_A_ROW)
    rate = config.resample or config.fps or rounded(common)
    return _beyond_tolerance(rates, rate, tolerances), rate


def _common_rate(rates: Array, lengths: Array) -> float:
    order = np.argsort(rates)[: np.isfinite(rates).sum()]
    if not order.size:
        return np.nan
    durations = (lengths / rates)[order].cumsum()
    return float(rates[order][np.searchsorted(durations, _SLOWER_SHARE * durations[-1])])


def _beyond_tolerance(rates: Array, common: float, tolerances: Array) -> Array:
    ratios = rates / common
    return np.where(np.maximum(ratios, 1 / ratios) > 1 + tolerances, ratios, 1.0)


def _is_normalised_time(sequences: Sequences) -> bool:
    """Whether time runs to 1 or to 100 in every sequence, however long it is."""
    if sequences.times is None or sequences.times.dtype.kind not in "iuf":
        return False
    ends = sequences.times[sequences.starts + sequences.lengths - 1]
    return bool(np.allclose(ends, 1) or np.allclose(ends, 100))


def _with_skipped_frames(sequences: Sequences, skipped: Array) -> Sequences:
    counts = 1 + np.r_[skipped[1:], 0]
    rows, within = np.arange(len(counts)).repeat(counts), count_within(counts)
    lengths = np.add.reduceat(counts, sequences.starts)
    filled = _at_rows(sequences, rows, within / counts[rows], lengths)
    filled.values[within > 0] = np.nan
    gaps = None if filled.gaps is None else filled.gaps & (within == 0)
    return evolve(filled, gaps=gaps, covers=(within == 0).astype(int)).noting(
        f"Frames that the table skips are put back as missing: {skipped.sum():,}."
    )


def _resampled(sequences: Sequences, ratios: Array) -> Sequences:
    """Take each new step from the two rows around it. No step is taken across a gap."""
    sequences = sequences.timed()
    pieces = sequences.unbroken()
    owners = sequences.owners(pieces.starts)
    counts = np.maximum(1, np.ceil(pieces.lengths / ratios[owners] - _ON_A_ROW)).astype(int)
    starts, lengths = pieces.starts.repeat(counts), pieces.lengths.repeat(counts)
    places = count_within(counts) * ratios[owners].repeat(counts)
    places = np.where(np.abs(places - places.round()) < _ON_A_ROW, places.round(), places)
    firsts = starts + np.minimum(np.ceil(places), lengths).astype(int)
    places = np.minimum(places, lengths - 1)
    rows, share = starts + places.astype(int), places % 1
    steps = _at_rows(sequences, rows, share, np.bincount(owners, counts).astype(int))
    between = np.flatnonzero(share)
    later = sequences.values[rows[between] + 1]
    steps.values[between] = _interpolated(steps.values[between], later, share[between, None])
    covers = np.ones(len(sequences.values), int) if sequences.covers is None else sequences.covers
    before = np.r_[0, covers.cumsum()]
    gaps = None if steps.gaps is None else steps.gaps & (count_within(counts) == 0)
    return evolve(steps, gaps=gaps, covers=np.diff(before[firsts], append=before[-1]))


def _interpolated(earlier: Array, later: Array, share: Array) -> Array:
    """Take the nearer row at a jump: a blend with a fill code would not be recognised as one."""
    change = later - earlier
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        abrupt = np.abs(change) > _ABRUPT * np.nanquantile(np.abs(change), 0.75, axis=0)
    return np.where(abrupt, np.where(share < 0.5, earlier, later), earlier + share * change)


def _at_rows(sequences: Sequences, rows: Array, share: Array, lengths: Array) -> Sequences:
    """Copy `rows`, with times that lie this `share` of the way to the next row."""
    taken, times = sequences.take(rows, lengths, np.arange(len(sequences))), sequences.times
    assert times is not None
    if times.dtype.kind not in "iufM":
        return taken
    ahead = (times[np.minimum(rows + 1, len(times) - 1)] - times[rows]) * share
    if times.dtype.kind in "iu" and np.allclose(ahead, ahead.round()):
        ahead = ahead.round().astype(times.dtype)
    return evolve(taken, times=times[rows] + ahead)
