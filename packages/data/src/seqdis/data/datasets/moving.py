"""From still images to clips, each moving 2 pixels a step in one of four directions."""

from functools import partial

import numpy as np
import torch
from attrs import evolve
from torch import Tensor

from seqdis.core import Batch, Dataset, Sequences, Split
from seqdis.core.data.sequences import Array
from seqdis.data.datasets.components import MovingConfig

SIDE = 32
DIRECTIONS = ("left", "right", "up", "down")
_MOST_TRAIN_CLIPS = 2000
_VELOCITIES = torch.tensor([[0, -2], [0, 2], [-2, 0], [2, 0]])


def shifted(images: Tensor, offsets: Tensor) -> Tensor:
    """Roll images (N, H, W) by (row, column) offsets (N, T, 2), to (N, T, H, W)."""
    count, length = offsets.shape[:2]
    # Every roll of an image is a window of its 2×2 tiling.
    rolls = images.repeat(1, 2, 2).unfold(1, SIDE, 1).unfold(2, SIDE, 1)
    rows, columns = (-offsets % SIDE).unbind(-1)
    return rolls[
        torch.arange(count, device=images.device)[:, None].expand(-1, length), rows, columns
    ]


class MovingImages:
    """A `BatchSource` that draws a new image, start and direction for every clip.

    An image starts less than `spread` pixels down and right from the centre, wrapping round.
    """

    def __init__(self, images: Tensor, device: torch.device, spread: int = SIDE) -> None:
        self._spread = spread
        self._images = images.to(device)
        self._velocities = _VELOCITIES.to(device)

    def sample(self, size: int, length: int) -> Batch:
        device = self._images.device
        ids = torch.randint(len(self._images), (size,), device=device)
        labels = torch.randint(len(DIRECTIONS), (size,), device=device)
        velocity = self._velocities[labels[:, None]]
        start = torch.randint(self._spread, (size, 1, 2), device=device)
        offsets = start + velocity * torch.arange(length, device=device)[:, None]
        clips = shifted(self._images[ids] / 255, offsets)[:, :, None]
        return evolve(Batch.of(clips), ids=ids, labels=labels)


def moving_dataset(
    train: Tensor, validation: Tensor, test: Tensor, config: MovingConfig
) -> Dataset:
    """Make one fixed clip of each uint8 image (N, 32, 32), and a stream of the training images."""
    shown, spread = train[:_MOST_TRAIN_CLIPS], SIDE if config.start == "random" else 1
    images = torch.cat([shown, validation, test])
    random = np.random.default_rng(0)
    labels = random.integers(len(DIRECTIONS), size=len(images))
    start = torch.from_numpy(random.integers(spread, size=(len(images), 1, 2)))
    offsets = start + _VELOCITIES[labels][:, None] * torch.arange(config.length)[:, None]
    clips = Sequences.from_array(shifted(images, offsets).numpy(), labels)
    return Dataset(
        sequences=evolve(clips, class_names=DIRECTIONS),
        split=Split.in_order(len(shown), len(validation), len(test)),
        wraps=True,
        stream=partial(MovingImages, train, spread=spread),
    )


def true_continuation(context: Array, labels: Array) -> Array:
    """Move the last frame of each context in the direction that each label (N, S) names."""
    offsets = _VELOCITIES[torch.tensor(labels)].cumsum(1)
    return shifted(torch.tensor(context[:, -1]), offsets).numpy()
