"""From the times of the rows to their gaps, their rate and the frames that are skipped."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from attrs import evolve, frozen

from seqdis.core import Sequences
from seqdis.core.data.layout import GAP, RATE_TOLERANCE
from seqdis.core.data.on_disk import Spool, concatenated, read_rows
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, count_within

# Loggers send samples in bursts, so the usual step is a high quantile and not the median.
_USUAL_STEP = 0.9
# Dropped samples and jitter make the rate of an uneven recording less certain.
_UNEVEN_TOLERANCE = 0.4
_MIN_EVEN_STEPS, _MIN_UNEVEN_STEPS = 10, 100
_MAX_SKIPPED = 4
# A longer pause, in seconds, is a logger that sleeps and not one that waits for a packet.
_LONGEST_WAIT = 1.1
_MIN_BURSTS = 5
# In a longer recording, each part has a usual step of its own.
ROWS_PER_CHUNK = 2**19


class TimeColumns(NamedTuple):
    """The columns from which gaps, skipped frames and the rate are measured.

    Attributes:
        time: Tells the gaps.
        frames: Tells the frames that are skipped.
        clock: Tells the rate, with `tick` seconds in its unit. Without it, the rate is as `stated`.
        assumed: Whether that unit is stated nowhere, and only taken for seconds.
    """

    time: str | None = None
    frames: str | None = None
    clock: str | None = None
    tick: float | None = None
    stated: float | None = None
    assumed: bool = False


@frozen(kw_only=True, eq=False)
class Rates:
    """How fast each of N sequences of S rows was recorded.

    Attributes:
        rates: (N,) steps in a second or in one unit of the times. NaN is not known.
        tolerances: (N,) the share by which another rate must differ to be another.
        in_seconds: (N,) whether the rate is per second.
        assumed: The clock whose unit is only taken for seconds.
        skipped: (S,) how many frames are left out before each row, if any are.
    """

    rates: Array
    tolerances: Array
    in_seconds: Array
    assumed: str | None
    skipped: Array | None

    @classmethod
    def joined(cls, parts: list[Self], rows: list[int]) -> Self:
        skipped = [
            np.broadcast_to(np.int32(0), count) if one.skipped is None else one.skipped
            for one, count in zip(parts, rows, strict=True)
        ]
        names = ("rates", "tolerances", "in_seconds")
        return cls(
            **{name: np.concatenate([getattr(one, name) for one in parts]) for name in names},
            assumed=next(filter(None, (one.assumed for one in parts)), None),
            skipped=None if all(one.skipped is None for one in parts) else concatenated(skipped),
        )


def with_gaps_and_rate(
    sequences: Sequences, columns: TimeColumns, steps: Mapping[str, Array]
) -> tuple[Sequences, Rates]:
    """Give sequences their gaps and their rate, from the `steps_to` each row on each clock."""
    gaps, skipped = np.zeros(len(sequences.values), bool), Spool()
    sums, skips = np.zeros((len(sequences), 4)), False
    parts = Part.of(sequences).chopped(ROWS_PER_CHUNK)
    for group in map(parts.only, parts.groups(ROWS_PER_CHUNK)) if columns.time else ():
        rows, lengths = slice(group.starts[0], group.starts[0] + group.lengths.sum()), group.lengths
        own = {name: read_rows(column, rows) for name, column in steps.items()}
        if columns.clock and columns.tick:
            own[columns.clock] = _as_bursts(own[columns.clock], lengths, columns.tick)
        gaps[rows] = _gaps_in(own[columns.time or ""], lengths)
        lost = np.zeros(lengths.sum(), np.int32)
        if columns.frames:
            _count_skipped(own[columns.frames], lengths, gaps[rows], out=lost)
            skipped.append(lost)
            skips |= bool(lost.any())
        if columns.clock:
            np.add.at(sums, group.owners, _sums(own[columns.clock], lengths, gaps[rows], lost))
    rate, count = columns.stated, len(sequences)
    if columns.clock:
        rates, tolerances, rate = _measured(sums, sequences.lengths, columns.tick)
    else:
        rates, tolerances = np.full(count, rate or np.nan), np.full(count, RATE_TOLERANCE)
    measured = Rates(
        rates=rates,
        tolerances=tolerances,
        in_seconds=np.full(count, bool(columns.tick if columns.clock else rate)),
        assumed=columns.clock if columns.assumed else None,
        skipped=skipped.array() if skips else None,
    )
    return evolve(sequences, gaps=gaps if gaps.any() else None, rate=rate), measured


def steps_to(ticks: Array, lengths: Array) -> Array:
    """Return the step that leads to each row, NaN at the first of a sequence."""
    steps = np.diff(ticks, prepend=ticks[0]).astype(float)
    steps[lengths.cumsum() - lengths] = np.nan
    return steps


def _as_bursts(steps: Array, lengths: Array, tick: float) -> Array:
    """Give the rows of a packet one stamp, where each was stamped as it was unpacked.

    Such a recording is mostly short waits, each between two rows that nearly share their time.
    """
    brief = steps * tick <= _LONGEST_WAIT
    waits = brief & (steps > GAP * _quantile(steps, lengths, 0.5))
    if not waits.any():
        return steps
    starts = lengths.cumsum() - lengths
    count, waited, total = (
        np.add.reduceat(np.where(chosen, own, 0), starts)
        for chosen, own in ((waits, 1), (waits, steps), (brief, steps))
    )
    inside = ((count >= _MIN_BURSTS) & (waited > 0.9 * total)).repeat(lengths) & brief & ~waits
    spent = np.where(inside, steps, 0).cumsum()
    joined = np.where(inside, 0, steps)
    joined[~inside] += np.diff(spent[~inside], prepend=0)
    return joined


def _quantile(steps: Array, lengths: Array, share: float) -> Array:
    """Return (S,) that quantile of each row's sequence, among the steps that move on."""
    moving = np.where(steps > 0, steps, np.nan)
    if not np.fmin.reduce(moving) < (longest := np.fmax.reduce(moving)):
        return np.full(len(steps), longest)
    owners = np.arange(len(lengths)).repeat(lengths)
    table = pl.DataFrame({"owner": owners, "step": moving}, nan_to_null=True)
    return (
        table.select(pl.col("step").quantile(share, "lower").over("owner")).to_series().to_numpy()
    )


def _gaps_in(steps: Array, lengths: Array) -> Array:
    return steps > GAP * _quantile(steps, lengths, _USUAL_STEP)


def _count_skipped(steps: Array, lengths: Array, gaps: Array, out: Array) -> None:
    """Tell how many frames are missing before each row, if the steps are whole frames."""
    within = ~np.isnan(steps) & ~gaps
    own = steps[within]
    if not own.size or own.min() <= 0 or own.max() < 1.5 * own.min():
        return
    frames = own / _quantile(steps, lengths, 0.25)[within]
    missing = np.maximum(frames.round() - 1, 0)
    on_time = np.abs(frames - frames.round()) < 0.2
    if on_time.mean() >= 0.95 and missing.sum() <= _MAX_SKIPPED * len(steps):
        out[within] = missing


def _sums(steps: Array, lengths: Array, gaps: Array, skipped: Array) -> Array:
    """Return (N, 4): the steps counted, their time, the usual ones, and the repeated stamps."""
    counted, repeated = ~np.isnan(steps) & ~gaps, steps == 0
    if repeated.any():
        counted &= _whole_bursts(steps, ~counted | (count_within(lengths) == 0))
    usual = _quantile(steps, lengths, 0.5)
    near = counted & (np.abs(steps / (1 + skipped) - usual) <= 0.5 * usual)
    by_row = counted * (1 + skipped), np.where(counted, steps, 0), near, repeated
    starts = lengths.cumsum() - lengths
    return np.stack([np.add.reduceat(own, starts, dtype=float) for own in by_row], 1)


def _measured(sums: Array, lengths: Array, tick: float | None) -> tuple[Array, Array, float | None]:
    """Return each sequence's rate and tolerance and, if `tick` gives seconds, the rate of all."""
    counts, spans, near, repeats = sums.T
    spans, even = spans * (tick or 1), (near >= 0.9 * (lengths - 1)) & (not repeats.any())
    tolerances = np.select(
        [even & (counts >= _MIN_EVEN_STEPS), counts >= _MIN_UNEVEN_STEPS],
        [RATE_TOLERANCE, _UNEVEN_TOLERANCE if tick else np.inf],
        np.inf,
    )
    rate = rounded(counts.sum() / spans.sum()) if tick and spans.sum() > 0 else None
    return counts / np.where(spans > 0, spans, np.nan), tolerances, rate


def rounded(rate: float) -> float:
    """Keep six digits of the rate, or of a slow one's period, so that a minute stays 60 s."""
    return 1 / float(f"{1 / rate:.6g}") if rate < 1 else float(f"{rate:.6g}")


def _whole_bursts(steps: Array, begins: Array) -> Array:
    """Keep the steps from the first new stamp of a stretch to its last: the ends are cut off."""
    stretch = begins.cumsum() - 1
    moves = ((steps > 0) & ~begins).cumsum()
    before = moves - ((steps > 0) & ~begins)
    firsts = np.flatnonzero(begins)
    lasts = np.r_[firsts[1:], len(steps)] - 1
    return (before > moves[firsts][stretch]) & (before < moves[lasts][stretch])
