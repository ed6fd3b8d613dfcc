"""From the times of the rows to their gaps, their rate and the frames that are skipped."""

from typing import Self

import numpy as np
import polars as pl
from attrs import frozen

from seqdis.core.data.sequences import Array

# A pause of more than this many usual steps is a gap.
GAP = 5
# Loggers send samples in bursts, so the usual step is a high quantile and not the median.
_USUAL_STEP = 0.9
RATE_TOLERANCE = 0.1
# Dropped samples and jitter make the rate of an uneven recording less certain.
_UNEVEN_TOLERANCE = 0.4
_FEWEST_EVEN_STEPS, _FEWEST_UNEVEN_STEPS = 10, 100
_MOST_SKIPPED = 4


@frozen(kw_only=True, eq=False)
class Pace:
    """How fast each of N sequences of S rows was recorded.

    Attributes:
        rates: (N,) steps in a second or in one unit of the times. NaN is not known.
        tolerances: (N,) the share by which another rate must differ to be another.
        in_seconds: (N,) whether the rate is per second.
        skipped: (S,) how many frames are left out before each row.
    """

    rates: Array
    tolerances: Array
    in_seconds: Array
    skipped: Array

    @classmethod
    def stated(cls, rate: float | None, lengths: Array, skipped: Array | None = None) -> Self:
        return cls(
            rates=np.full(len(lengths), rate or np.nan),
            tolerances=np.full(len(lengths), RATE_TOLERANCE),
            in_seconds=np.full(len(lengths), bool(rate)),
            skipped=np.zeros(lengths.sum(), np.int32) if skipped is None else skipped,
        )

    @classmethod
    def joined(cls, paces: list[Self]) -> Self:
        names = ("rates", "tolerances", "in_seconds", "skipped")
        return cls(
            **{name: np.concatenate([getattr(one, name) for one in paces]) for name in names}
        )


def steps_to(ticks: Array, lengths: Array) -> Array:
    """Return the step that leads to each row, NaN at the first of a sequence."""
    steps = np.diff(ticks, prepend=ticks[0]).astype(float)
    steps[lengths.cumsum() - lengths] = np.nan
    return steps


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


def gaps_in(steps: Array, lengths: Array) -> Array:
    return steps > GAP * _quantile(steps, lengths, _USUAL_STEP)


def skipped_frames(steps: Array, lengths: Array, gaps: Array) -> Array | None:
    """Return how many frames are missing before each row, if the steps are whole frames."""
    within = ~np.isnan(steps) & ~gaps
    own = steps[within]
    if not own.size or own.min() <= 0 or own.max() < 1.5 * own.min():
        return None
    frames = own / _quantile(steps, lengths, 0.25)[within]
    missing = np.maximum(frames.round() - 1, 0)
    on_time = np.abs(frames - frames.round()) < 0.2
    if on_time.mean() < 0.95 or missing.sum() > _MOST_SKIPPED * len(steps):
        return None
    skipped = np.zeros(len(steps), np.int32)
    skipped[within] = missing
    return skipped


def measured_pace(
    steps: Array, lengths: Array, gaps: Array, skipped: Array | None, tick: float | None
) -> tuple[Pace, float | None]:
    """Return each sequence's pace and, if `tick` gives them seconds, the rate of all together."""
    skipped = np.zeros(len(steps), np.int32) if skipped is None else skipped
    starts = lengths.cumsum() - lengths
    counted = ~np.isnan(steps) & ~gaps
    if bursts := bool((steps == 0).any()):
        counted &= _whole_bursts(steps, ~counted)
    counts = np.add.reduceat(counted * (1 + skipped), starts, dtype=float)
    spans = np.add.reduceat(np.where(counted, steps, 0), starts) * (tick or 1)
    usual = _quantile(steps, lengths, 0.5)
    near = counted & (np.abs(steps / (1 + skipped) - usual) <= 0.5 * usual)
    even = np.add.reduceat(near, starts, dtype=int) >= 0.9 * (lengths - 1)
    tolerances = np.select(
        [even & (counts >= _FEWEST_EVEN_STEPS) & (not bursts), counts >= _FEWEST_UNEVEN_STEPS],
        [RATE_TOLERANCE, _UNEVEN_TOLERANCE if tick else np.inf],
        np.inf,
    )
    pace = Pace(
        rates=counts / np.where(spans > 0, spans, np.nan),
        tolerances=tolerances,
        in_seconds=np.full(len(lengths), bool(tick)),
        skipped=skipped,
    )
    return pace, rounded(counts.sum() / spans.sum()) if tick and spans.sum() > 0 else None


def rounded(rate: float) -> float:
    return float(f"{rate:.6g}")


def _whole_bursts(steps: Array, begins: Array) -> Array:
    """Keep the steps from the first new stamp of a stretch to its last: the ends are cut off."""
    stretch = begins.cumsum() - 1
    moves = ((steps > 0) & ~begins).cumsum()
    before = moves - ((steps > 0) & ~begins)
    firsts = np.flatnonzero(begins)
    lasts = np.r_[firsts[1:], len(steps)] - 1
    return (before > moves[firsts][stretch]) & (before < moves[lasts][stretch])
