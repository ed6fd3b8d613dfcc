"""Sprites (Li and Mandt 2018): characters put together from layered sheets."""

from itertools import product
from pathlib import Path

import numpy as np
from attrs import evolve
from PIL import Image

from seqdis.core import Dataset, InputError, Sequences, Split
from seqdis.core.data.sequences import Array
from seqdis.data.datasets.components import SpritesConfig

_CELL = 64
_SHEET = (832, 1344)
_SOURCE = "https://github.com/YingzhenLi/Sprites"
# The layers in drawing order, each with the sheets nearest to the FAVAE paper's two colours.
_SMALL = {"body": (0, 5), "bottomwear": (2, 4), "topwear": (0, 1), "hair": (0, 4)}
_FACTORS = ("skin", "trousers", "shirt", "hair", "motion", "facing")
# Walk, spellcast and slash: the row that faces left (front and right follow), and the columns.
_MOTIONS = (
    (9, (8, 1, 2, 3, 4, 5, 6, 7)),
    (1, (0, 1, 2, 3, 4, 5, 4, 6)),
    (13, (0, 1, 2, 3, 4, 5, 4, 0)),
)
_FACINGS = 3


def sprites(config: SpritesConfig) -> Dataset:
    """Every look in every motion and facing, as (8, 64, 64, 3) clips on black."""
    if config.root is None:
        raise InputError(
            f"sprites needs its sheets. Get them from {_SOURCE}, and add --set data.root=FOLDER."
        )
    root = Path(config.root).expanduser()
    if (root / "sprites" / "body").is_dir():
        root /= "sprites"
    small = config.size == "small"
    layers = [
        [_frames(root / layer / f"{sheet}.png") for sheet in (sheets if small else range(6))]
        for layer, sheets in _SMALL.items()
    ]
    shoes = _frames(root / "shoes" / "1.png")
    labels = np.array([*np.ndindex(*map(len, layers), len(_MOTIONS), _FACINGS)])
    clips = np.empty((len(labels), len(_MOTIONS[0][1]), _CELL, _CELL, 3), np.uint8)
    looks = clips.reshape(-1, shoes.height, _CELL, 3)
    for look, chosen in zip(looks, product(*layers), strict=True):
        canvas = Image.new("RGBA", shoes.size, "black")
        for layer in (*chosen, shoes):
            canvas.alpha_composite(layer)
        look[:] = np.asarray(canvas.convert("RGB"))
    return Dataset(
        sequences=evolve(Sequences.from_array(clips, labels), label_names=_FACTORS),
        split=Split.nothing_held_out(len(clips)) if small else None,
    )


def _frames(path: Path) -> Image.Image:
    """Cut the frames of all nine clips from a sheet, and stack them in one tall strip."""
    try:
        with Image.open(path) as image:
            size, pixels = image.size, np.asarray(image.convert("RGBA"))
    except OSError as error:
        raise InputError(
            f"{path} is missing or not an image. data.root must hold the sheets of {_SOURCE}."
        ) from error
    if size != _SHEET:
        raise InputError(f"{path} is {size[0]}×{size[1]}, but a sheet is {_SHEET[0]}×{_SHEET[1]}.")
    cells: Array = pixels.reshape(-1, _CELL, _SHEET[0] // _CELL, _CELL, 4).swapaxes(1, 2)
    clips = [
        cells[row + facing, list(columns)]
        for row, columns in _MOTIONS
        for facing in range(_FACINGS)
    ]
    return Image.fromarray(np.concatenate(clips).reshape(-1, _CELL, 4))
