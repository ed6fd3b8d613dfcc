"""Clips of digits, each moving 2 pixels a step in one of four directions."""

import gzip
import struct
import sys
import zlib
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import torch
from attrs import evolve
from torch import Tensor
from torch.nn import functional

from seqdis.core import Batch, Dataset, InputError, Sequences, Split
from seqdis.core.data.sequences import Array
from seqdis.data.datasets.components import MovingConfig, MovingMnistConfig

SIDE = 32
DIRECTIONS = ("left", "right", "up", "down")
_MAX_TRAIN_CLIPS = 2000
_VELOCITIES = torch.tensor([[0, -2], [0, 2], [-2, 0], [2, 0]])
_DIGIT = 28
_IDX_HEADER = struct.Struct(">4I")
_IDX_IMAGES = 0x0803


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
    shown, spread = train[:_MAX_TRAIN_CLIPS], SIDE if config.start == "random" else 1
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


def moving_digits(config: MovingConfig) -> Dataset:
    """The UCI handwritten digits (Alpaydin and Kaynak) of scikit-learn, enlarged to 20×20."""
    from sklearn.datasets import load_digits

    small = torch.tensor(load_digits().images[:, None] / 16, dtype=torch.float32)
    large = functional.interpolate(small, 20, mode="bicubic")[:, 0]
    # More contrast turns the enlarged blur back into strokes.
    strokes = (255 * (2 * large - 0.6).clamp(0, 1)).round().to(torch.uint8)
    images = functional.pad(strokes, [(SIDE - 20) // 2] * 4)
    train, validation, test = images.tensor_split([-356, -256])
    return moving_dataset(train, validation, test, config)


def moving_mnist(config: MovingMnistConfig) -> Dataset:
    """MNIST (LeCun, Cortes and Burges), downloaded by torchvision or read from IDX files."""
    root = _download() if config.root is None else Path(config.root).expanduser()
    train, test = (_read_images(root, part) for part in ("train", "t10k"))
    first = len(train) - min(200, len(train) // 10)
    return moving_dataset(train[:first], train[first:], test[:1000], config)


def _download() -> Path:
    from torchvision.datasets import MNIST

    try:
        # Standard output is kept for results.
        with redirect_stdout(sys.stderr):
            return Path(MNIST(Path(torch.hub.get_dir()) / "datasets", download=True).raw_folder)
    except (OSError, RuntimeError) as error:
        raise InputError(
            "MNIST could not be downloaded. Check the network, or put its IDX files in a folder "
            "and add --set data.root=FOLDER."
        ) from error


def _read_images(root: Path, part: str) -> Tensor:
    name = f"{part}-images-idx3-ubyte"
    places = [
        folder / f"{name}{end}" for folder in (root, root / "MNIST/raw") for end in ("", ".gz")
    ]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise InputError(f"data.root {root} holds neither {name} nor {name}.gz.")
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        magic, count, *size = _IDX_HEADER.unpack_from(content)
        if magic != _IDX_IMAGES or size != [_DIGIT, _DIGIT] or not count:
            raise ValueError("it is not an IDX file of 28×28 images")
        pixels = np.frombuffer(content, np.uint8, count * _DIGIT**2, _IDX_HEADER.size)
    except (OSError, EOFError, ValueError, struct.error, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
    images = torch.tensor(pixels).view(count, _DIGIT, _DIGIT)
    return functional.pad(images, [(SIDE - _DIGIT) // 2] * 4)
