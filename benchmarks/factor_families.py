"""Noisy families of signals with known factors, most of which move things in time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import odeint

from seqdis.core import Sequences

_DRAWN = 400


def values_of(
    factors: dict[str, tuple[float, float, int]], count: int | None, random: np.random.Generator
) -> Any:
    """Return so many uniform draws from the ranges or, for None, every combination of levels."""
    low, high, levels = np.array(list(factors.values())).T
    if count is None:
        return low + (high - low) * np.array(list(np.ndindex(*levels.astype(int)))) / (levels - 1)
    return random.uniform(low, high, (count, len(levels)))


class Family(NamedTuple):
    """`draw(t, *factors)` returns the channels. A factor is (lowest, highest, levels)."""

    draw: Callable[..., list[Any]]
    factors: dict[str, tuple[float, float, int]]
    noise: float
    steps: int = 64

    def sequences(self, seed: int = 0, *, grid: bool = False) -> Sequences:
        random = np.random.default_rng(seed)
        labels = values_of(self.factors, None if grid else _DRAWN, random)
        clean = np.stack(self.draw(np.linspace(0, 1, self.steps), *labels.T[..., None]), -1)
        return Sequences.from_array(clean + random.normal(0, self.noise, clean.shape), labels)


def _wave(cycles: Any) -> Any:
    return np.sin(2 * np.pi * cycles)


def _bump(x: Any) -> Any:
    return np.exp(-0.5 * x**2)


def _rise(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _reach(t: Any, onset: Any, duration: Any, distance: Any, angle: Any) -> list[Any]:
    done = ((t - onset) / duration).clip(0, 1)
    path = distance * (10 * done**3 - 15 * done**4 + 6 * done**5)
    return [path * np.cos(angle), path * np.sin(angle)]


def _ring(t: Any, onset: Any, frequency: Any, decay: Any, size: Any) -> list[Any]:
    since = (t - onset).clip(0)
    return [size * np.exp(-decay * since) * _wave(frequency * since)]


def _response(t: Any, onset: Any, width: Any, size: Any, offset: Any) -> list[Any]:
    since = (t - onset).clip(0) / width
    return [size * since * np.exp(1 - since) + offset]


def _spiral(t: Any, speed: Any, decay: Any, size: Any, offset: Any) -> list[Any]:
    radius = size * np.exp(-decay * t)
    return [radius * _wave(speed * t + 0.25) + offset, radius * _wave(speed * t)]


def _bounce(t: Any, height: Any, restitution: Any, gravity: Any) -> list[Any]:
    speed = np.sqrt(2 * gravity * height)
    since, path = t + speed / gravity, 0
    for _ in range(12):
        path = path + (speed * since - gravity * since**2 / 2).clip(0)
        since, speed = since - 2 * speed / gravity, restitution * speed
    return [path]


def _van_der_pol(t: Any, damping: Any, start: Any, rate: Any) -> list[Any]:
    def slopes(state: Any, _: float) -> Any:
        x, v = state.reshape(2, -1, 1)
        return np.ravel([rate * v, rate * (damping * (1 - x**2) * v - x)])

    return [odeint(slopes, np.ravel([start, 0 * start]), t)[:, : len(start)].T]


TUNING = {
    "sinusoids": Family(
        lambda t, size, frequency, offset: [size * _wave(frequency * t) + offset],
        {"size": (0.5, 2, 6), "frequency": (1, 3, 6), "offset": (-1, 1, 6)},
        0.05,
    ),
    "bumps": Family(
        lambda t, place, width, size, slope: [
            size * _bump((t - place) / width) + slope * (t - 0.5)
        ],
        {
            "place": (0.2, 0.795, 8),
            "width": (0.05, 0.125, 4),
            "size": (1, 2.2, 4),
            "slope": (-0.6, 0.6, 4),
        },
        0.02,
    ),
    "damped": Family(
        lambda t, frequency, decay, size, offset: [
            size * np.exp(-decay * t) * _wave(frequency * t + 0.25) + offset
        ],
        {"frequency": (2, 6, 5), "decay": (0.5, 4, 5), "size": (1, 2, 4), "offset": (-0.5, 0.5, 4)},
        0.05,
        100,
    ),
    "steps": Family(
        lambda t, onset, speed, size, offset: [size * _rise(speed * (t - onset)) + offset],
        {"onset": (0.3, 0.7, 6), "speed": (10, 40, 4), "size": (1, 2, 5), "offset": (-1, 1, 4)},
        0.03,
    ),
    "reaches": Family(
        _reach,
        {
            "onset": (0.05, 0.35, 5),
            "duration": (0.3, 0.6, 4),
            "distance": (0.6, 1.2, 4),
            "angle": (0, 1.6, 6),
        },
        0.02,
        50,
    ),
    "chirps": Family(
        lambda t, frequency, sweep, size: [size * _wave(frequency * t + sweep * t**2)],
        {"frequency": (1.5, 4, 7), "sweep": (0, 2, 6), "size": (0.6, 1.4, 6)},
        0.1,
        128,
    ),
    "pulses": Family(
        lambda t, onset, width, size, offset: [
            size * (_rise(60 * (t - onset)) - _rise(60 * (t - onset - width))) + offset
        ],
        {"onset": (0.1, 0.45, 6), "width": (0.15, 0.4, 5), "size": (1, 2, 4), "offset": (0, 1, 3)},
        0.05,
        80,
    ),
    "ellipses": Family(
        lambda t, speed, phase, width, height: [
            width * _wave(speed * t + phase + 0.25),
            height * _wave(speed * t + phase),
        ],
        {"speed": (0.8, 2, 5), "phase": (0, 0.4, 5), "width": (0.5, 1.5, 4), "height": (1, 2, 4)},
        0.05,
    ),
    "packets": Family(
        lambda t, place, width, frequency, size: [
            size * _bump((t - place) / width) * _wave(frequency * (t - place))
        ],
        {
            "place": (0.35, 0.65, 5),
            "width": (0.08, 0.16, 4),
            "frequency": (4, 8, 5),
            "size": (1, 2, 4),
        },
        0.04,
        96,
    ),
    "two peaks": Family(
        lambda t, place, apart, first, second, offset: [
            first * _bump((t - place) / 0.05) + second * _bump((t - place - apart) / 0.05) + offset
        ],
        {
            "place": (0.15, 0.4, 5),
            "apart": (0.25, 0.45, 4),
            "first": (0.8, 1.6, 3),
            "second": (0.5, 1.5, 3),
            "offset": (0, 0.6, 3),
        },
        0.03,
    ),
}

# The last three are not one curve warped in time, which is what the template assumes.
SET_ASIDE = {
    "rings": Family(
        _ring,
        {"onset": (0.05, 0.35, 5), "frequency": (3, 7, 5), "decay": (1, 5, 4), "size": (1, 2, 4)},
        0.04,
        100,
    ),
    "responses": Family(
        _response,
        {"onset": (0.1, 0.5, 6), "width": (0.05, 0.15, 5), "size": (1, 3, 4), "offset": (0, 1, 4)},
        0.05,
    ),
    "spirals": Family(
        _spiral,
        {"speed": (1, 3, 6), "decay": (0, 2, 4), "size": (0.7, 1.5, 4), "offset": (-0.5, 0.5, 4)},
        0.04,
        80,
    ),
    "bounces": Family(
        _bounce, {"height": (1, 2, 6), "restitution": (0.5, 0.8, 6), "gravity": (25, 45, 6)}, 0.03
    ),
    "van der Pol": Family(
        _van_der_pol, {"damping": (0.3, 2, 6), "start": (0.3, 2, 6), "rate": (10, 16, 6)}, 0.05
    ),
    "two tones": Family(
        lambda t, low, high, size: [_wave(low * t) + size * _wave(high * t)],
        {"low": (1, 2, 6), "high": (4, 5, 6), "size": (0.4, 1, 6)},
        0.05,
    ),
}
