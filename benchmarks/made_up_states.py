"""Series whose states are known because they were made: regimes, and signals that have none."""

from collections.abc import Callable

import numpy as np

from seqdis.core.data.sequences import Array

KINDS = ("levels", "rhythms", "both")
_SHORTEST_PERIOD = 3


def regimes(
    kind: str, count: int, bout: float, channels: int, seed: int, steps: float | None = None
) -> tuple[Array, Array]:
    """Return (T, C) and its labels. Each regime comes several times, for 0.75 to 1.25 `bout`."""
    random = np.random.default_rng(seed)
    rounds = int(steps / (count * bout) if steps else np.clip(6000 / (count * bout), 3, 40))
    order = np.concatenate([random.permutation(count) for _ in range(rounds)])
    order = order[np.diff(order, prepend=-1) != 0]
    labels = order.repeat(np.round(bout * random.uniform(0.75, 1.25, len(order))).astype(int))
    values = 0.1 * random.normal(size=(len(labels), channels))
    if kind != "rhythms":
        values += np.stack([random.permutation(count) for _ in range(channels)], 1)[labels]
    if kind != "levels":
        # A bout must hold two cycles, and neighbouring periods must differ by a tenth or more.
        longest = max(min(bout / 2, 80), _SHORTEST_PERIOD * 1.1**count)
        periods = np.geomspace(_SHORTEST_PERIOD, longest, count)
        periods = np.stack([random.permutation(periods) for _ in range(channels)], 1)
        values += np.sin(2 * np.pi * np.cumsum(1 / periods[labels], 0))
    return values, labels


def drawn_regimes(seed: int) -> tuple[Array, Array]:
    """Draw 3 to 20 regimes of 1 to 6 channels, in bouts of 10 to 1,000 steps."""
    random = np.random.default_rng([1, seed])
    kind, count = KINDS[seed % len(KINDS)], int(random.integers(3, 21))
    shortest = 13 if kind != "rhythms" else 2 * _SHORTEST_PERIOD * 1.1**count + 10
    bout = np.exp(random.uniform(np.log(shortest), np.log(800)))
    return regimes(kind, count, bout, int(random.integers(1, 7)), seed)


def stateless(kind: str, seed: int) -> Array:
    """Draw one of `STATELESS`, with 500 to 10,000 steps and 1 to 4 channels."""
    random = np.random.default_rng([2, seed])
    shape = int(np.exp(random.uniform(np.log(500), np.log(10_000)))), int(random.integers(1, 5))
    return STATELESS[kind](random, shape)


def _oscillation(random: np.random.Generator, shape: tuple[int, int]) -> Array:
    period = np.exp(random.uniform(np.log(5), np.log(min(300, shape[0] / 10))))
    phase = 2 * np.pi * (np.arange(shape[0])[:, None] / period + random.random(shape[1]))
    return np.sin(phase) + random.choice([0, 0.05, 0.3]) * random.normal(size=shape)


STATELESS: dict[str, Callable[[np.random.Generator, tuple[int, int]], Array]] = {
    "noise": lambda random, shape: random.normal(size=shape),
    "oscillation": _oscillation,
    "random walk": lambda random, shape: random.normal(size=shape).cumsum(0),
}
