"""What a stretch looks like whatever its phase, and how well a forest parts two sets by that."""

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from torch.nn.functional import avg_pool2d

from seqdis.core.data.sequences import Array

BANDS = 8
_FOLDS = 4
# Of full brightness. Less change than this is a camera's noise, which need not be generated.
_NOISE = 0.03
_TINY = 1e-6


def band_powers(series: Array) -> Array:
    """Map (N, T, C) to each channel's mean, and its log power in equal bands. NaN is the mean."""
    known = np.ma.masked_invalid(series)
    mean = known.mean(1, keepdims=True).filled(0)
    power = np.abs(np.fft.rfft((known - mean).filled(0), axis=1))[:, 1:] ** 2
    bands = [band.mean(1) for band in np.array_split(power, min(BANDS, power.shape[1]), 1)]
    return np.concatenate([mean[:, 0], *(np.log(band + _TINY) for band in bands)], 1)


def moving_detail(video: Array) -> Array:
    """Map (N, T, H, W, [C]) to how much changes and how sharply, by scale, early and late."""
    grey, measures = torch.as_tensor(video).reshape(*video.shape[:4], -1).mean(4), []
    for _ in range(3):
        change = _beyond_noise(grey.diff(dim=1))
        edges = (grey - grey.roll(1, 2)).abs() + (grey - grey.roll(1, 3)).abs()
        for amount in (change, change.square(), change * edges[:, 1:]):
            measures += [half.mean(1) for half in amount.mean((2, 3)).tensor_split(2, 1)]
        grey = avg_pool2d(grey, 2, ceil_mode=True)
    return (torch.stack(measures, 1) + _TINY).log().numpy()


def amount_of_motion(stretches: Array) -> float:
    """The mean over stretches (N, T, ...) of their root mean squared change in a step."""
    change = torch.as_tensor(stretches).diff(dim=1)
    change = _beyond_noise(change) if change.ndim > 3 else change
    return float(change.square().flatten(1).nanmean(1).sqrt().nanmean())


def told_apart(one: Array, other: Array) -> float:
    """Return a random forest's accuracy on pairs of rows (N, F) that it did not learn from.

    A pair stays in one fold, or its twin would teach the wrong answer.
    """
    side = np.repeat([0, 1], len(one))
    folds = PredefinedSplit(np.tile(np.arange(len(one)) % _FOLDS, 2))
    forest = RandomForestClassifier(64, random_state=0)
    return float(np.mean(cross_val_predict(forest, np.r_[one, other], side, cv=folds) == side))


def _beyond_noise(change: torch.Tensor) -> torch.Tensor:
    return (change.abs() - _NOISE).clamp(min=0)
