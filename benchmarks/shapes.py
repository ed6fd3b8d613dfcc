"""Videos of one shape that follows one of a few motions, with unequal shares and no wrapping."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

Scenery = Literal["black", "fixed", "varied"]


def shape_clips(
    motions: Sequence[str],
    *,
    shares: Sequence[float] = (0.6, 0.3, 0.1),
    clips: int = 900,
    frames: int = 16,
    size: tuple[int, int] = (32, 32),
    scenery: Scenery = "black",
    noise: float = 0.0,
    seed: int = 0,
) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Return clips and the index of each one's motion.

    Black scenery gives grey video. Fixed scenery is one coloured texture for all clips, and
    varied scenery a new one for each.
    """
    random = np.random.default_rng(seed)
    labels = random.choice(len(motions), clips, p=shares)
    background = np.zeros((*size, 1)) if scenery == "black" else _texture(size, random)
    videos = []
    for label in labels:
        background = _texture(size, random) if scenery == "varied" else background
        cover = _cover(motions[label], frames, size, random)[..., None]
        colour = 1.0 if scenery == "black" else random.uniform(0.5, 1, 3)
        video = background * (1 - cover) + colour * cover
        video = video + noise * random.normal(size=video.shape) if noise else video
        videos.append((255 * video.clip(0, 1)).round().astype(np.uint8))
    x = np.stack(videos)
    return (x[..., 0] if scenery == "black" else x), labels


def _texture(size: tuple[int, int], random: np.random.Generator) -> NDArray[Any]:
    field = gaussian_filter(random.normal(size=(*size, 3)), (1, 1, 0))
    return 0.25 + 0.08 * field / field.std()


def _cover(
    motion: str, frames: int, size: tuple[int, int], random: np.random.Generator
) -> NDArray[Any]:
    """How much of each pixel a box or an ellipse covers, (T, H, W)."""
    height, width = size
    unit = min(size) / 32
    t = np.arange(frames)[:, None, None]
    phase, facing = random.uniform(0, 2 * np.pi, 2)
    start = width * random.uniform(0.3, 0.6) + 1j * height * random.uniform(0.3, 0.7)
    middle, radius = (width + 1j * height) / 2, unit * random.uniform(5, 10)
    centre = {
        "right": start + 0.8 * unit * t,
        "left": start - 0.5 * unit * t,
        "down": start + 1j * random.uniform(0.5, 1) * unit * t,
        "sway": start + 4 * unit * np.sin(0.6 * t + phase),
        "bob": start + 3j * unit * np.sin(0.9 * t + phase),
        "orbit": middle + radius * np.exp(1j * (0.2 * t + phase)),
    }.get(motion, start + 0 * t)
    scales = {"grow": 1.05**t, "shrink": 0.94**t, "pulse": 1 + 0.35 * np.sin(0.8 * t + phase)}
    scale = scales.get(motion, 1.0)
    angle = facing + {"spin": 0.25, "unwind": -0.35}.get(motion, 0) * t
    brightness = {"fade": 0.88**t, "blink": (t + (phase > np.pi)) % 2}.get(motion, 1.0)
    rows, columns = np.mgrid[:height, :width]
    local = (columns + 1j * rows - centre) * np.exp(-1j * angle)
    long, short = unit * random.uniform(4, 7), unit * random.uniform(2, 3.2)
    if random.random() < 0.5:
        distance = np.maximum(abs(local.real) - long * scale, abs(local.imag) - short * scale)
    else:
        distance = (np.hypot(local.real / long, local.imag / short) - scale) * short
    return (0.5 - distance).clip(0, 1) * brightness * random.uniform(0.7, 1)
