"""Families of small, noisy clips with known factors."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from factor_families import values_of

from seqdis.core import Sequences

_DRAWN, _FRAMES, _SIDE, _NOISE = 300, 8, 32, 0.01
# Time runs from 0 to 1, and space is in pixels.
_T, _Y, _X = np.mgrid[:_FRAMES, :_SIDE, :_SIDE][..., None]
_T = _T / (_FRAMES - 1)


class ClipFamily(NamedTuple):
    """`draw(*factors)` returns a clip from 0 to 1. A factor is (lowest, highest, levels)."""

    draw: Callable[..., Any]
    factors: dict[str, tuple[float, float, int]]

    def sequences(self, seed: int = 0, *, grid: bool = False) -> Sequences:
        random = np.random.default_rng(seed)
        labels = values_of(self.factors, None if grid else _DRAWN, random)
        clips = np.stack([self.draw(*each) for each in labels])
        noisy = (clips + random.normal(0, _NOISE, clips.shape)).clip(0, 1)
        return Sequences.from_array((255 * noisy).round().astype(np.uint8), labels)


def _inside(distance: Any, edge: Any) -> Any:
    return np.clip(edge - distance, 0, 1)


def _disc(row: Any, column: Any, radius: Any) -> Any:
    return _inside(np.hypot(_Y - row, _X - column), radius)


def _box(row: Any, column: Any, height: Any, width: Any, angle: Any = 0.0) -> Any:
    y, x, cos, sin = _Y - row, _X - column, np.cos(angle), np.sin(angle)
    return _inside(abs(cos * y - sin * x), height) * _inside(abs(cos * x + sin * y), width)


def _over(below: Any, cover: Any, *colour: Any) -> Any:
    return below * (1 - cover) + cover * np.array(colour)


def _badged(radius: float, speed: float, row: float, red: float, badge: float) -> Any:
    column = 10 + speed * _T
    disc = _over(0, _disc(row, column, radius), red, 0.8, 0.2)
    return _over(disc, badge * _disc(row, column, 2.5), red, 0, 1)


def _bar(length: float, turn: float, thickness: float, blue: float) -> Any:
    return _over(0.1, _box(16, 16, thickness, length, turn * _T), 0.9, 0.6, blue)


def _ball(height: float, bounces: float, column: float, sky: float) -> Any:
    row = 26 - height * abs(np.sin(np.pi * bounces * _T))
    return _over(np.array([0.1, 0.2, sky]), _disc(row, column, 5), 1, 0.9, 0.3)


def _pair(rise: float, size: float, swell: float, green: float) -> Any:
    square = _over(0, _box(24 - rise * _T, 8, size, size), 0.9, 0.3, 0.3)
    return _over(square, _disc(16, 23, 4 + swell * _T), 0.3, green, 0.9)


def _face(smile: float, blink: float, skin: float, sway: float, hat: float) -> Any:
    column = 16 + sway * np.sin(2 * np.pi * _T)
    face = _over(0.05, _disc(17, column, 11), skin, 0.7 * skin, 0.5 * skin)
    for side in (-4, 4):
        face = _over(face, _box(14, column + side, 2.5 - blink * np.sin(np.pi * _T), 2), 1, 1, 1)
    face = _over(face, _box(22, column, 1.5, 2 + smile * _T), 0.6, 0, 0)
    return _over(face, _box(6, column, 3, 8), hat, 0.3, 1 - hat)


def _pendulum(length: float, swing: float, bob: float, light: float) -> Any:
    angle = swing * np.cos(2 * np.pi * _T)
    row, column = 3 + length * np.cos(angle), 16 + length * np.sin(angle)
    rod = _box((3 + row) / 2, (16 + column) / 2, length / 2, 1, -angle)
    return _over(_over(light, rod, 0.7, 0.7, 0.7), _disc(row, column, bob), 1, 0.5, 0)


def _ripple(speed: float, row: float, width: float, red: float) -> Any:
    ring = np.exp(-(((np.hypot(_Y - row, _X - 16) - 3 - speed * _T) / width) ** 2))
    return _over(np.array([0, 0.1, 0.3]), ring, red, 0.9, 1)


def _car(speed: float, length: float, paint: float, lamp: float, lane: float) -> Any:
    column = 9 + speed * _T
    car = _over(0.3, _box(lane, column, 4, length), paint, 0.2, 1 - paint)
    return _over(car, _disc(4, 27, 3), 1 - lamp, lamp, 0)


def _rain(fall: float, slant: float, drop: float, grey: float) -> Any:
    scene = np.array([grey, grey, 0.5])
    for column in (8, 20):
        scene = _over(scene, _disc(6 + fall * _T, column + slant * _T, drop), 1, 1, 1)
    return scene


def _door(opening: float, height: float, wood: float, dusk: float) -> Any:
    wall = 0.8 - dusk * _T * np.array([1, 1, 0.3])
    width = 9 - opening * _T
    return _over(wall, _box(31 - height, 6 + width, height, width), wood, 0.25, 0.1)


def _orbit(reach: float, turn: float, sun: float, moon: float) -> Any:
    angle = turn * _T
    scene = _over(0, _disc(16, 16, sun), 1, 0.8, 0)
    return _over(
        scene, _disc(16 + reach * np.sin(angle), 16 + reach * np.cos(angle), 3.5), moon, 0.6, 1
    )


TUNING = {
    "discs": ClipFamily(
        _badged,
        {
            "radius": (4, 7, 3),
            "speed": (3.5, 10.5, 3),
            "row": (12, 18, 3),
            "red": (0.4, 1, 2),
            "badge": (0, 1, 2),
        },
    ),
    "bars": ClipFamily(
        _bar,
        {"length": (8, 14, 4), "turn": (0.3, 1.5, 5), "thickness": (2, 4, 3), "blue": (0, 1, 3)},
    ),
    "balls": ClipFamily(
        _ball,
        {
            "height": (10, 18, 4),
            "bounces": (1, 1.6, 4),
            "column": (12, 20, 4),
            "sky": (0.3, 0.5, 3),
        },
    ),
    "pairs": ClipFamily(
        _pair, {"rise": (2, 14, 5), "size": (3, 5, 3), "swell": (0, 4, 4), "green": (0.3, 0.9, 3)}
    ),
    "faces": ClipFamily(
        _face,
        {
            "smile": (0, 4, 3),
            "blink": (0, 2, 2),
            "skin": (0.5, 1, 3),
            "sway": (-3, 3, 4),
            "hat": (0, 1, 3),
        },
    ),
    "pendulums": ClipFamily(
        _pendulum,
        {"length": (14, 20, 4), "swing": (0.2, 0.6, 4), "bob": (3, 5, 3), "light": (0, 0.2, 3)},
    ),
    "ripples": ClipFamily(
        _ripple,
        {"speed": (4, 12, 4), "row": (13, 19, 4), "width": (1.5, 3, 3), "red": (0.2, 1, 4)},
    ),
    "cars": ClipFamily(
        _car,
        {
            "speed": (4, 14, 4),
            "length": (4, 7, 3),
            "paint": (0, 1, 3),
            "lamp": (0, 1, 2),
            "lane": (16, 22, 3),
        },
    ),
}
SET_ASIDE = {
    "rain": ClipFamily(
        _rain, {"fall": (10, 20, 4), "slant": (-3, 5, 4), "drop": (3, 5, 3), "grey": (0.1, 0.3, 3)}
    ),
    "doors": ClipFamily(
        _door,
        {"opening": (0, 6, 4), "height": (9, 13, 4), "wood": (0.3, 0.7, 3), "dusk": (0, 0.4, 4)},
    ),
    "orbits": ClipFamily(
        _orbit, {"reach": (9, 12, 3), "turn": (1.5, 3, 5), "sun": (2, 5, 4), "moon": (0, 1, 3)}
    ),
}
