"""Connected components of a foreground map, of which the largest is the subject."""

from typing import Self

import numpy as np
import scipy
from attrs import frozen

from seqdis.core.data.sequences import Array

# Neighbours within a frame, and none across frames.
IN_A_FRAME = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))


@frozen(kw_only=True, eq=False)
class Blobs:
    """The weightiest patch of each of T frames. Lengths are in pixels, and pairs are x and y.

    Attributes:
        alpha: (T, H, W) the map, 0 outside that patch.
        area: (T,) 0 in a frame that has none.
        centre: (T, 2).
        low: With `high`, (T, 2) the corners of its box.
        rival: (T,) the weight of the next patch, as a share of its own.
    """

    alpha: Array
    area: Array
    centre: Array
    low: Array
    high: Array
    rival: Array

    @classmethod
    def of(cls, alpha: Array, weight: Array | float = 1.0) -> Self:
        """Read a map (T, H, W) in [0, 1]. Patches that all but touch are one."""
        solid = alpha > 0.5
        patches, count = scipy.ndimage.label(
            scipy.ndimage.binary_dilation(solid, IN_A_FRAME), IN_A_FRAME
        )
        weights = np.bincount(patches.ravel(), (solid * weight).ravel(), count + 1)
        lasts = np.maximum.accumulate(patches.max((1, 2)))
        chosen, rival = np.full(len(alpha), -1), np.zeros(len(alpha))
        for step, (first, last) in enumerate(zip(np.r_[0, lasts[:-1]] + 1, lasts, strict=True)):
            if len(own := weights[first : last + 1]):
                chosen[step] = first + own.argmax()
                rival[step] = np.sort(np.r_[0, own])[-2] / own.max()
        alpha = alpha * (patches == chosen[:, None, None])
        area, solid = alpha.sum((1, 2)), alpha > 0.5
        places = [np.arange(length) + 0.5 for length in alpha.shape[:0:-1]]
        moments = np.c_[alpha.sum(1) @ places[0], alpha.sum(2) @ places[1]]
        spans = [np.asarray(solid.any(axis)) for axis in (1, 2)]
        return cls(
            alpha=alpha,
            area=area,
            centre=moments / np.maximum(area, 1e-6)[:, None],
            low=np.stack([span.argmax(1) for span in spans], 1),
            high=np.stack([span.shape[1] - span[:, ::-1].argmax(1) for span in spans], 1),
            rival=rival,
        )

    @property
    def extent(self) -> Array:
        """(T, 2) the width and height of the box."""
        return (self.high - self.low) * (self.area > 0)[:, None]

    @property
    def touches(self) -> Array:
        """(T, 2) whether it touches the frame's left or right, and its top or bottom."""
        return (self.low == 0) | (self.high == self.alpha.shape[:0:-1])
