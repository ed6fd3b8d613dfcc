"""Values that change over a stage, computed on the device from its progress in [0, 1]."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from attrs import frozen
from torch import Tensor

__all__ = ["FlatThenCosine", "Geometric", "Piecewise", "Schedule"]

Schedule = Callable[[Tensor], Tensor]


class Piecewise:
    """Straight lines through (progress, value) points, flat outside them."""

    def __init__(self, *points: tuple[float, float]) -> None:
        if not points or any(a[0] >= b[0] for a, b in pairwise(points)):
            raise ValueError("Points must be given, in order of rising progress.")
        self.points = points

    def __call__(self, progress: Tensor) -> Tensor:
        value = torch.full_like(progress, self.points[0][1])
        for (start, low), (stop, high) in pairwise(self.points):
            value = value + (high - low) * _fraction(progress, start, stop)
        return value


@frozen(kw_only=True)
class Geometric:
    """From `start` to `end` by a constant ratio, reached at progress `until`."""

    start: float
    end: float
    until: float = 1.0

    def __call__(self, progress: Tensor) -> Tensor:
        exponent = _fraction(progress, 0, self.until) * math.log(self.end / self.start)
        return self.start * exponent.exp()


@frozen(kw_only=True)
class FlatThenCosine:
    """`value` until progress `flat`, then half a cosine down to `value * floor`."""

    value: float
    flat: float = 2 / 3
    floor: float = 0.1

    def __call__(self, progress: Tensor) -> Tensor:
        height = (1 + torch.cos(math.pi * _fraction(progress, self.flat, 1))) / 2
        return self.value * (self.floor + (1 - self.floor) * height)


def _fraction(progress: Tensor, start: float, stop: float) -> Tensor:
    return ((progress - start) / (stop - start)).clamp(0, 1)
