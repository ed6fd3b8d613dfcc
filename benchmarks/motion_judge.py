"""Names the action of a clip from its changes of frame alone. It shares no code with the model."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates, median_filter
from sklearn.ensemble import ExtraTreesClassifier

from seqdis.core.data.sequences import Array

# In levels of 255.
_NOISE = 12
_CELLS, _STARTS = 10, 4


class MotionJudge:
    """Extra trees, taught on stretches of `length` frames of real clips (T, H, W, 3), both ways."""

    def __init__(self, clips: Sequence[Array], labels: Array, length: int) -> None:
        rows = [
            described(clip[first : first + length, :, :: (-1) ** turn])
            for clip in clips
            for turn, first in enumerate(
                np.linspace(0, max(0, len(clip) - length), _STARTS, dtype=int)
            )
        ]
        self._trees = ExtraTreesClassifier(300, random_state=0).fit(rows, labels.repeat(_STARTS))

    def names(self, clips: Iterable[Array]) -> Array:
        return self._trees.predict(list(map(described, clips)))


def described(clip: Array) -> Array:
    """Return the speed, the bounce, and a map of where things change round the moving centre."""
    change = np.abs(np.diff(clip.astype(np.float32), axis=0)).max(-1)
    change = gaussian_filter((change > _NOISE).astype(np.float32), (0, 1, 1))
    change = np.where(change > 0.4, change, 0) + 1e-6
    weights = change / change.sum((1, 2), keepdims=True)
    rows, columns = (np.arange(size) for size in change.shape[1:])
    y, x = weights.sum(2) @ rows, median_filter(weights.sum(1) @ columns, 5, mode="nearest")
    # Medians, for a subject may first change its stance, or leave at one side and come back.
    above = weights.sum(2).cumsum(1)
    top, bottom = (np.median((above < share).sum(1)) for share in (0.02, 0.98))
    height = max(bottom - top, 4)
    speed = np.median(x[4:] - x[:-4]) / 4 / height
    grid = np.linspace(-0.6, 0.6, 3 * _CELLS) * height
    down, across = np.meshgrid(
        (top + bottom) / 2 + grid, grid * (speed > -0.01 or -1), indexing="ij"
    )
    around = np.stack(
        [
            map_coordinates(one, [down, at + across], order=1)
            for one, at in zip(change, x, strict=True)
        ]
    )
    cells = around.reshape(-1, _CELLS, 3, _CELLS, 3).mean((2, 4))
    pace = abs(speed), y.std() / height, np.median(np.abs(np.diff(y))) / height
    # Repeated, or the trees would seldom draw them among the cells.
    return np.r_[np.repeat(pace, _CELLS), cells.mean(0).ravel(), cells.std(0).ravel()]
