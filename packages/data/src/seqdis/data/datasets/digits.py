"""The UCI handwritten digits (Alpaydin and Kaynak), which come with scikit-learn."""

import torch
from sklearn.datasets import load_digits
from torch.nn import functional

from seqdis.core import Dataset
from seqdis.data.datasets.components import MovingConfig
from seqdis.data.datasets.moving import SIDE, moving_dataset

_ENLARGED = 20
_VALIDATION = 100
_TEST = 256


def moving_digits(config: MovingConfig) -> Dataset:
    small = torch.tensor(load_digits().images[:, None] / 16, dtype=torch.float32)
    large = functional.interpolate(small, _ENLARGED, mode="bicubic")[:, 0]
    # More contrast turns the enlarged blur back into strokes.
    strokes = (255 * (2 * large - 0.6).clamp(0, 1)).round().to(torch.uint8)
    images = functional.pad(strokes, [(SIDE - _ENLARGED) // 2] * 4)
    sizes = [len(images) - _VALIDATION - _TEST, _VALIDATION, _TEST]
    train, validation, test = images.split(sizes)
    return moving_dataset(train, validation, test, config)
