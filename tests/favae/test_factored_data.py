import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from seqdis.core import InputError
from seqdis.data.datasets.components import SpritesConfig, TrajectoryConfig
from seqdis.data.datasets.sprites import sprites
from seqdis.data.datasets.trajectories import reaching, wavy_reaching


def make(build, length):
    return build(TrajectoryConfig(source="", length=length))


@pytest.mark.parametrize(
    ("build", "length", "factors", "step", "point"),
    [
        (reaching, 1000, (0, 0, 0), 500, (-0.06254226, 0.49925149)),
        (reaching, 1000, (1, 0, 3), 500, (0.03008202, 0.50249784)),
        (reaching, 100, (1, 0, 3), 50, (0.03008202, 0.50249784)),
        (reaching, 1000, (0, 1, 4), 999, (-0.1, 1)),
        (wavy_reaching, 100, (0, 0, 0, 0, 0), 25, (0.14714014, -0.24514580)),
        (wavy_reaching, 100, (3, 0, 1, 0, 1), 75, (0.74239767, 0.12711167)),
        (wavy_reaching, 1000, (3, 0, 1, 0, 1), 750, (0.74239767, 0.12711167)),
    ],
)
def test_points_of_the_authors_files(build, length, factors, step, point):
    sequences = make(build, length).sequences
    (row,) = np.flatnonzero((sequences.labels == factors).all(1))
    assert np.asarray(sequences)[row, step] == pytest.approx(point, abs=1e-7)


@pytest.mark.parametrize(("build", "count"), [(reaching, 20), (wavy_reaching, 320)])
def test_every_trajectory_differs_and_is_both_trained_on_and_scored(build, count):
    dataset = make(build, 37)
    assert np.asarray(dataset.sequences).shape == (count, 37, 2)
    assert len(set(dataset.sequences.digests())) == count
    assert dataset.split.train.tolist() == dataset.split.test.tolist() == list(range(count))


def test_sprites_take_the_right_cells_of_the_right_sheets(tmp_path):
    """Each layer paints one pixel with its sheet, row and column; shoes cover the body's second."""
    for place, layer in enumerate(["body", "bottomwear", "topwear", "hair", "shoes"]):
        (tmp_path / layer).mkdir()
        for sheet in range(6):
            pixels = np.zeros((1344, 832, 4), np.uint8)
            cells = np.stack([np.full((21, 13), sheet), *np.indices((21, 13))], -1)
            for x in (0, 4) if layer == "body" else (place,):
                pixels[::64, x::64] = np.pad(cells, ((0, 0), (0, 0), (0, 1)), constant_values=255)
            Image.fromarray(pixels).save(tmp_path / layer / f"{sheet}.png", compress_level=1)
    clips = sprites(SpritesConfig(source="", root=str(tmp_path))).sequences
    (row,) = np.flatnonzero((clips.labels == (1, 0, 1, 1, 2, 1)).all(1))
    clip = np.asarray(clips)[row]
    assert np.asarray(clips).shape == (144, 8, 64, 64, 3)
    assert clip[0, 0, :5, 0].tolist() == [5, 2, 1, 4, 1]
    assert clip[:, 0, 0, 1:].tolist() == [[14, column] for column in (0, 1, 2, 3, 4, 5, 4, 0)]
    assert not clip[:, 1:].any()


def test_sprites_say_where_to_get_the_sheets(tmp_path):
    with pytest.raises(InputError, match=r'"data\.root": "FOLDER"'):
        sprites(SpritesConfig(source=""))
    with pytest.raises(InputError, match=r"0\.png is missing"):
        sprites(SpritesConfig(source="", root=str(tmp_path)))


@pytest.mark.skipif("SEQDIS_DATA" not in os.environ, reason="needs the sprite sheets")
def test_real_sprites_all_differ():
    root = Path(os.environ["SEQDIS_DATA"]) / "sprites"
    assert len(set(sprites(SpritesConfig(source="", root=str(root))).sequences.digests())) == 144
