"""Noisy families of rhythms. Each sequence has one of a few kinds, and a style of its own."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import signal

from seqdis.core.data.sequences import Array


class Family(NamedTuple):
    """A kind maps phases, in radians, to channels.

    Its properties are `tempo` in cycles per 100 steps, `size`, and `offset` of the first channel or
    `height`, the size of the last channel alone. Each is (lowest, highest).
    """

    kinds: list[Callable[[Array], list[Any]]]
    properties: dict[str, tuple[float, float]]
    noise: float = 0.05
    steps: int = 128

    def draw(self, count: int, seed: int) -> tuple[Array, Array, dict[str, Array]]:
        """Return series (N, T, C), their kinds and their properties."""
        random = np.random.default_rng(seed)
        kinds = random.integers(len(self.kinds), size=count)
        own = {name: random.uniform(*ends, count) for name, ends in self.properties.items()}
        every = {"tempo": 6, "size": 1, "offset": 0, "height": 1} | own
        tempo, size, offset, height = (np.reshape(each, (-1, 1)) for each in every.values())
        cycles = tempo * np.arange(self.steps) / 100 + 12 * random.random((count, 1))
        shapes = np.stack([np.stack(kind(2 * np.pi * cycles), -1) for kind in self.kinds])
        series = size[..., None] * shapes[kinds, np.arange(count)]
        series[..., -1] *= height
        series[..., 0] += offset
        return series + random.normal(0, self.noise, series.shape), kinds, own


def _spike(phase: Array, sharpness: float = 4) -> Array:
    return np.exp(sharpness * (np.cos(phase) - 1))


TUNING = {
    "waves": Family(
        [lambda p: [np.sin(p)], lambda p: [signal.square(p)], lambda p: [signal.sawtooth(p)]],
        {"size": (0.5, 2), "tempo": (3, 9), "offset": (-1, 1)},
    ),
    "loops": Family(
        [
            lambda p: [np.cos(p), np.sin(p)],
            lambda p: [np.cos(p), -np.sin(p)],
            lambda p: [np.cos(p), np.sin(2 * p)],
            lambda p: [np.cos(p), np.cos(p)],
        ],
        {"size": (0.5, 1.5), "tempo": (2.5, 7), "offset": (-1, 1)},
        0.03,
        96,
    ),
    "gaits": Family(
        [
            lambda p: [np.sin(p), np.sin(p), np.sin(p), np.sin(p)],
            lambda p: [np.sin(p), -np.sin(p), -np.sin(p), np.sin(p)],
            lambda p: [np.sin(p), -np.sin(p), np.cos(p), -np.cos(p)],
        ],
        {"size": (0.6, 1.6), "tempo": (4, 12)},
        0.1,
        64,
    ),
    "pulses": Family(
        [
            lambda p: [_spike(p)],
            lambda p: [-_spike(p)],
            lambda p: [_spike(p, 8) - _spike(p - 1.2, 8)],
        ],
        {"size": (1, 2.5), "tempo": (3, 7), "offset": (-1, 1)},
        steps=160,
    ),
    "ramps": Family(
        [
            lambda p: [signal.sawtooth(p, 0.1)],
            lambda p: [signal.sawtooth(p, 0.5)],
            lambda p: [signal.sawtooth(p, 0.9)],
        ],
        {"size": (0.5, 2), "tempo": (3, 8)},
        0.08,
        100,
    ),
    "tones": Family(
        [lambda p: [np.sin(p)], lambda p: [np.sin(4 * p)]],
        {"size": (0.5, 2), "tempo": (3, 5), "offset": (-2, 2)},
        0.1,
    ),
}

# Written before the method, and not run until it was fixed.
SET_ASIDE = {
    "overtones": Family(
        [
            lambda p: [np.sin(p)],
            lambda p: [np.sin(p) + 0.7 * np.sin(3 * p + 1)],
            lambda p: [2 * np.sin(p).clip(0)],
            lambda p: [np.tanh(4 * np.sin(p))],
        ],
        {"size": (0.7, 1.8), "tempo": (3, 7), "offset": (-0.8, 0.8)},
    ),
    "figures": Family(
        [
            lambda p: [np.cos(p), np.sin(p)],
            lambda p: [(2 * np.cos(p)).clip(-1, 1), (2 * np.cos(p + 2)).clip(-1, 1)],
            lambda p: [np.cos(p), np.sin(3 * p)],
        ],
        {"size": (0.6, 1.4), "tempo": (2, 6), "offset": (-1, 1)},
        0.04,
        120,
    ),
    "strokes": Family(
        [
            lambda p: [np.sin(p), _spike(p), np.cos(p)],
            lambda p: [np.sin(p), _spike(p + np.pi), np.cos(p)],
            lambda p: [signal.sawtooth(p), _spike(p), np.cos(2 * p)],
        ],
        {"tempo": (4, 10), "height": (0.5, 2)},
        0.06,
        80,
    ),
}
