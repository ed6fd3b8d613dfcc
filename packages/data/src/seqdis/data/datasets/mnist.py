"""MNIST (LeCun, Cortes and Burges), downloaded by torchvision or read from IDX files."""

import gzip
import struct
import sys
import zlib
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqdis.core import Dataset, InputError
from seqdis.data.datasets.components import MovingMnistConfig
from seqdis.data.datasets.moving import SIDE, moving_dataset

_DIGIT = 28
_IDX_HEADER = struct.Struct(">4I")
_IDX_IMAGES = 0x0803
_VALIDATION = 200
_TEST = 1000


def moving_mnist(config: MovingMnistConfig) -> Dataset:
    root = _download() if config.root is None else Path(config.root).expanduser()
    train, test = (_read_images(root, part) for part in ("train", "t10k"))
    first = len(train) - min(_VALIDATION, len(train) // 10)
    return moving_dataset(train[:first], train[first:], test[:_TEST], config)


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
