"""FAVAE's 2D Reaching and 2D Wavy Reaching in closed form. Points are complex numbers x + iy."""

from collections.abc import Mapping

import numpy as np
from attrs import evolve

from seqdis.core import Dataset, Sequences, Split
from seqdis.core.data.sequences import Array
from seqdis.data.datasets.components import TrajectoryConfig

_REACHING = {"goal": 2, "bend": 2, "curvature": 5}
_WAVY = {"goal": 5, "shape_1": 2, "curvature_1": 4, "shape_2": 2, "curvature_2": 4}
_AMPLITUDES = np.array([-1.5, -0.75, 0.75, 1.5])


def reaching(config: TrajectoryConfig) -> Dataset:
    """Arcs from the origin to (∓0.1, 1), about a centre k chord lengths to the side."""
    goal, bend, curvature = _all_combinations(_REACHING).T[..., None]
    end = 0.2 * goal - 0.1 + 1j
    k = np.where(bend == 0, 10 - 1.25 * curvature, -5 - 1.25 * curvature)
    centre = end / 2 - 1j * k * end
    # The authors' short version is every tenth of 1000 points, so it stops short of the goal.
    dense = max(config.length, 1000)
    along = np.arange(config.length) * (dense / config.length) / (dense - 1)
    return _dataset(centre * (1 - np.exp(-2j * np.arctan(1 / (2 * k)) * along)), _REACHING)


def wavy_reaching(config: TrajectoryConfig) -> Dataset:
    """Two cycloid arches, each with or without a ripple, turned towards one of five goals."""
    labels = _all_combinations(_WAVY)
    half, phase = np.divmod(2 * np.arange(config.length), config.length)
    angle = 2 * np.pi * phase / config.length
    rippled = labels[:, 1 + 2 * half] == 0
    amplitude = _AMPLITUDES[labels[:, 2 + 2 * half]]
    x = half / 2 + (angle - np.sin(angle)) / (4 * np.pi)
    y = amplitude * ((1 - np.cos(angle)) / (4 * np.pi) + rippled * np.sin(5.5 * angle) / 15)
    return _dataset((x + 1j * y) * np.exp(1j * np.radians(15 * labels[:, :1] - 30)), _WAVY)


def _dataset(points: Array, factors: Mapping[str, int]) -> Dataset:
    sequences = Sequences.from_array(
        np.stack([points.real, points.imag], -1).astype(np.float32), _all_combinations(factors)
    )
    return Dataset(
        sequences=evolve(sequences, label_names=tuple(factors), channels=("x", "y")),
        split=Split.nothing_held_out(len(sequences)),
    )


def _all_combinations(factors: Mapping[str, int]) -> Array:
    return np.array([*np.ndindex(*factors.values())])
