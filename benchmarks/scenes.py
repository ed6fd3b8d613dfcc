"""Synthetic scenes before photographs: one sprite is steered, one bounces and one wanders.

    python benchmarks/scenes.py OUT.npz SEED

The seed draws the photograph, the sprites' shapes, sizes, colours and speeds, and the rules.
"""

import sys
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray
from PIL import Image
from scipy.signal import fftconvolve
from sklearn.datasets import load_sample_images

TUNING_SEEDS = range(12)
TEST_SEEDS = range(100, 108)
SPRITES = ("steered", "bouncing", "wandering")
# Rows down and columns to the right: left, right, up, down, stay.
MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (0, 0)])

_SHAPES = ("disc", "square", "triangle", "diamond", "cross")


@frozen(kw_only=True)
class Scene:
    """Episodes in one scene, and the truth about them.

    Attributes:
        frames: (N, T, H, W, 3).
        actions: (N, T), the index in `MOVES` of the action that led into each frame.
        centres: (N, T, 3, 2), the row and column of each of `SPRITES`.
        background: (H, W, 3) in [0, 1].
        colours: (3, 3) in [0, 1].
    """

    frames: NDArray[np.uint8]
    actions: NDArray[np.int64]
    centres: NDArray[Any]
    background: NDArray[Any]
    shapes: tuple[str, ...]
    radii: NDArray[Any]
    colours: NDArray[Any]
    speed: float

    def locate(self, frame: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Find the sprites in a frame by template matching.

        Returns their centres (3, 2), and (3,) how much of each is there: 1 if whole, 0 if absent.
        """
        seen, centres, scores = frame / 255, [], []
        for shape, radius, colour in zip(self.shapes, self.radii, self.colours, strict=True):
            half = int(radius) + 1
            template = _cover(shape, radius, np.array([half, half]), (2 * half + 1,) * 2)
            absent = np.linalg.norm(self.background - colour, axis=-1).clip(0.1)
            likeness = (1 - np.linalg.norm(seen - colour, axis=-1) / absent).clip(0)
            weights = template[::-1, ::-1] ** 4
            match = fftconvolve(likeness, weights / weights.sum(), "same")
            centres.append(np.unravel_index(match.argmax(), match.shape))
            scores.append(match.max())
        return np.array(centres), np.array(scores)


def scene(
    seed: int,
    *,
    episodes: int = 60,
    length: int = 64,
    size: int = 64,
    background: NDArray[Any] | None = None,
) -> Scene:
    random = np.random.default_rng(seed)
    unit = size / 64
    background = _photograph(size, random) if background is None else background
    shapes = tuple(str(shape) for shape in random.choice(_SHAPES, 3))
    radii = unit * random.uniform(2.5, 6.5, 3)
    colours = _colours(background, random)
    speeds = unit * random.uniform(0.8, 2.5, 3)
    count, hold = random.choice([4, 5]), random.choice([6, 8, 12])
    noise = random.choice([0, 0, 0.01, 0.02])
    # Whole pixels keep the edges hard, as in a game.
    snap = np.round if random.random() < 0.5 else np.asarray
    low, high = radii, size - 1 - radii
    frames = np.empty((episodes, length, size, size, 3), np.uint8)
    actions = np.empty((episodes, length), np.int64)
    centres = np.empty((episodes, length, 3, 2))
    for n in range(episodes):
        moves = speeds[0] * MOVES[:count]
        steered, actions[n] = _steered(moves, hold, length, low[0], high[0], random)
        others = [
            _drifting(speeds[k], turning, length, low[k], high[k], random)
            for k, turning in ((1, 0.0), (2, 0.5))
        ]
        centres[n] = snap(np.stack([steered, *others], 1))
        film = np.broadcast_to(background, frames.shape[1:])
        for k in (2, 1, 0):
            covers = [_cover(shapes[k], radii[k], at, (size, size)) for at in centres[n, :, k]]
            film = film + np.stack(covers)[..., None] * (colours[k] - film)
        film = film + noise * random.normal(size=film.shape) if noise else film
        frames[n] = (255 * film.clip(0, 1)).round()
    return Scene(
        frames=frames,
        actions=actions,
        centres=centres,
        background=background,
        shapes=shapes,
        radii=radii,
        colours=colours,
        speed=float(speeds[0]),
    )


def _photograph(size: int, random: np.random.Generator) -> NDArray[Any]:
    """A crop of one of scikit-learn's photographs, at a random level and contrast."""
    photo = load_sample_images().images[random.integers(2)]
    side = random.integers(150, min(photo.shape[:2]))
    top, left = (random.integers(extent - side) for extent in photo.shape[:2])
    crop = Image.fromarray(photo[top : top + side, left : left + side]).resize((size, size))
    picture = np.asarray(crop)[..., random.permutation(3)] / 255
    level, contrast = random.uniform(0.25, 0.7), random.uniform(0.3, 1)
    return (level + contrast * (picture - picture.mean())).clip(0, 1)


def _colours(background: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
    """Three colours that differ from each other and from nine tenths of the background."""
    while True:
        colours = random.random((3, 3))
        from_background = np.linalg.norm(background.reshape(-1, 1, 3) - colours, axis=-1)
        from_others = np.linalg.norm(colours - np.roll(colours, 1, 0), axis=-1)
        if np.quantile(from_background, 0.1, axis=0).min() > 0.2 and from_others.min() > 0.3:
            return colours


def _steered(
    moves: NDArray[Any],
    hold: int,
    length: int,
    low: float,
    high: float,
    random: np.random.Generator,
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Hold random actions. One that would run into a wall is drawn again."""
    path, actions = [random.uniform(low, high, 2)], list[int]()
    while len(actions) < length:
        action, steps = int(random.integers(len(moves))), random.integers(hold - 2, hold + 3)
        ahead = path[-1] + np.arange(1, steps + 1)[:, None] * moves[action]
        if low <= ahead.min() and ahead.max() <= high:
            path += list(ahead)
            actions += [action] * steps
    return np.array(path[1 : length + 1]), np.array(actions[:length])


def _drifting(
    speed: float, turning: float, length: int, low: float, high: float, random: np.random.Generator
) -> NDArray[Any]:
    """Move at one speed, turn by `turning` radians a step at random, and reflect off the walls."""
    heading = random.uniform(0, 2 * np.pi) + turning * random.normal(size=length).cumsum()
    free = speed * np.stack([np.sin(heading), np.cos(heading)], 1).cumsum(0)
    span = high - low
    return low + abs((free + random.uniform(0, 2 * span, 2)) % (2 * span) - span)


def _cover(shape: str, radius: float, centre: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """How much of each pixel a shape covers, (H, W)."""
    down, right = np.indices(size) - centre[:, None, None]
    y, x = abs(down), abs(right)
    match shape:
        case "disc":
            distance = np.hypot(y, x) - radius
        case "square":
            distance = np.maximum(y, x) - 0.8 * radius
        case "triangle":
            distance = np.maximum(down - 0.8 * radius, (2 * x - down - radius) / 5**0.5)
        case "diamond":
            distance = (y + x - radius) / 2**0.5
        case _:
            distance = np.maximum(np.maximum(y, x) - radius, np.minimum(y, x) - 0.45 * radius)
    return (0.5 - distance).clip(0, 1)


if __name__ == "__main__":
    made = scene(int(sys.argv[2]))
    np.savez_compressed(sys.argv[1], x=made.frames, actions=made.actions)
