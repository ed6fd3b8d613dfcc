"""Made-up clips of small figures that walk, run or hop before photographs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

from seqdis.core.data.sequences import Array

GAITS = ("walk", "run", "hop")
_FINER = 4
# In levels of 255.
_NOISE = 2


class Gait(NamedTuple):
    """Lengths are in the figure's heights, angles in radians and times in frames."""

    speed: float
    period: float
    swing: float
    bounce: float
    lean: float
    legs_together: bool


_GAITS = (
    Gait(0.04, 14, 0.45, 0.01, 0.0, False),
    Gait(0.085, 8, 0.85, 0.05, 0.25, False),
    Gait(0.05, 9, 0.3, 0.25, 0.05, True),
)


class Figures(NamedTuple):
    """N clips (T, H, W, 3), with their gaits, headings, outlines, backgrounds and shirts."""

    x: Array
    gait: Array
    heading: Array
    alpha: Array
    background: Array
    shirt: Array


def figures(
    count: int, seed: int, *, length: int = 24, side: int = 64, scenes: Sequence[Array] = ()
) -> Figures:
    """The backgrounds are cut from `scenes`, by default scikit-learn's two photographs."""
    random, photographs = np.random.default_rng(seed), scenes or load_sample_images().images
    clips = []
    for index in range(count):
        gait, heading = index % len(GAITS), random.choice([-1, 1])
        background = _patch(photographs[int(random.integers(len(photographs)))], side, random)
        colours = random.integers(0, 256, (3, 3))
        drawn = _figure(_GAITS[gait], heading, colours, length, side, random)
        alpha = drawn[..., 3:] / 255
        frames = alpha * drawn[..., :3] + (1 - alpha) * background
        frames = (frames + _NOISE * random.normal(size=frames.shape)).round().clip(0, 255)
        clips.append(
            (frames.astype(np.uint8), gait, heading, alpha[..., 0], background, colours[1])
        )
    return Figures(*map(np.array, zip(*clips, strict=True)))


def _patch(photograph: Array, side: int, random: np.random.Generator) -> Array:
    span = random.integers(120, 400)
    top, left = (random.integers(extent - span) for extent in photograph.shape[:2])
    patch = Image.fromarray(photograph[top : top + span, left : left + span])
    return np.asarray(patch.resize((side, side)))[..., random.permutation(3)]


def _figure(
    gait: Gait, heading: int, colours: Array, length: int, side: int, random: np.random.Generator
) -> Array:
    height, tempo = side * random.uniform(0.28, 0.38), random.uniform(0.9, 1.1)
    speed = gait.speed * height * tempo
    room = max(0, side - speed * length - height * 0.6)
    start, ground = height * 0.3 + random.uniform(0, room), side * random.uniform(0.6, 0.92)
    phase = random.uniform(0, 2 * np.pi) + 2 * np.pi * tempo * np.arange(length) / gait.period
    head, shirt, trousers = ((*colour, 255) for colour in colours.tolist())
    frames = []
    for step, angle in enumerate(phase):
        canvas = Image.new("RGBA", (side * _FINER,) * 2)
        pen, swing = ImageDraw.Draw(canvas), gait.swing * np.sin(angle)
        lift = gait.bounce * abs(np.sin(angle / (2 if gait.legs_together else 1)))
        hip = complex(start + speed * step, ground - height * (0.45 + lift)) * _FINER
        unit = 1j * height * _FINER
        neck = hip - 0.36 * unit * np.exp(1j * gait.lean)
        for sign in (1, -1):
            turn = np.exp(1j * swing * (1 if gait.legs_together else sign))
            _limb(pen, hip, hip + 0.45 * unit * turn, 0.11 * abs(unit), trousers)
            _limb(pen, neck, neck + 0.32 * unit / turn, 0.08 * abs(unit), shirt)
        _limb(pen, hip, neck, 0.2 * abs(unit), shirt)
        top = neck - 0.1 * unit
        pen.circle((top.real, top.imag), 0.1 * abs(unit), head)
        frames.append(np.asarray(canvas.reduce(_FINER))[:, ::heading])
    return np.array(frames, float)


def _limb(
    pen: ImageDraw.ImageDraw, one: complex, other: complex, width: float, colour: tuple[int, ...]
) -> None:
    pen.line([(one.real, one.imag), (other.real, other.imag)], colour, round(width))
