"""A video's rate from its frames' own times, and those times without their jitter."""

from collections.abc import Iterable, Iterator

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.data.readers.video.clip import GAP

# For a video that tells none.
USUAL_RATE = 25
# A step within this share of the usual one is one frame.
_JITTER = 0.5
# Where fewer of the steps are that regular, the rate is the mean one.
_REGULAR_SHARE = 0.7
# Evened times stay within this many frames of the true ones.
_MOST_DRIFT = 3


def measured_rate(times: Array, tick: float, stated: Iterable[float]) -> float:
    """Return the rate between pauses, or the `stated` one that agrees with it.

    Headers state the mean over pauses too, or only the resolution `tick` of the times.
    """
    if not (steps := np.diff(np.unique(times))).size:
        return next(iter(stated), USUAL_RATE)
    steps = steps[steps <= GAP * np.quantile(steps, 0.9, method="lower")]
    regular = steps[np.abs(steps / np.median(steps) - 1) < _JITTER]
    steps = regular if len(regular) >= _REGULAR_SHARE * len(steps) else steps
    rate, error = 1 / steps.mean(), 0.002 + min(tick / steps.sum(), 0.05)
    return next((one for one in stated if abs(one / rate - 1) <= error), float(f"{rate:.5g}"))


def dejittered(
    frames: Iterable[tuple[float | None, Array]], rate: float
) -> Iterator[tuple[float, Array]]:
    """Put frames that are about one period apart exactly so, lest resampling drop some of them."""
    period = 1 / rate
    true = even = None
    for stamp, pixels in frames:
        if true is None or even is None:
            true = even = stamp or 0.0
        else:
            step = stamp - true if stamp is not None and stamp > true else period
            true += step
            even += period if abs(step * rate - 1) < _JITTER else step
            even = min(max(even, true - _MOST_DRIFT * period), true + _MOST_DRIFT * period)
        yield even, pixels
