"""The path, size and heading of a subject, from its masks."""

from typing import Self

import numpy as np
import scipy
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.generators.followed_subject.blobs import Blobs
from seqdis.seqvae.generators.followed_subject.turning import (
    HEADING_STEPS,
    SLOWEST_TRAVEL,
    Body,
    Cues,
)

# Shares of the usual area. Less than the second is no subject, unless a side cuts it.
_MIN_AREA, _MEASURABLE_AREA = 0.08, 0.2


@frozen(kw_only=True, eq=False)
class Track:
    """A subject in T frames. Lengths are in pixels, and pairs are x and y.

    Attributes:
        there: (T,) whether any of it is in view.
        whole: (T,) whether all of it is.
        centre: (T, 2), also of a subject that the side of the frame cuts.
        stride: (T, 2) its displacement since the frame before, NaN if that is not known.
        size: Its height, or its width if that is more.
        ground: The row on which it stands.
        heading: (T,) 1 to the right, −1 to the left. It is 1 for a subject that turns.
        angle: (T,) of the front of a subject that turns, and otherwise 0.
    """

    blobs: Blobs
    there: Array
    whole: Array
    centre: Array
    stride: Array
    size: float
    ground: float
    heading: Array
    angle: Array

    @classmethod
    def of(cls, blobs: Blobs, usual_area: float, usual_size: float, body: Body) -> Self:
        area, (at_side, at_end) = blobs.area, blobs.touches.T
        there = area > np.where(at_side, _MIN_AREA, _MEASURABLE_AREA) * usual_area
        full = np.quantile(area[there], 0.9) if there.any() else usual_area
        # A subject may fill the frame's height, or walk along its edge, and still be whole.
        whole = there & ~at_side & (area > np.where(at_end, 0.75, 0.4) * full)
        clear = area > _MEASURABLE_AREA * usual_area
        measured = whole if whole.any() else clear
        size, ground = usual_size, float(blobs.high[area.argmax(), 1])
        if measured.any():
            size = float(np.quantile(blobs.extent[measured].max(1), 0.75))
            ground = float(np.quantile(blobs.high[measured, 1], 0.75))
        if body.skew and measured.any():
            # The box of a subject that turns changes with its angle.
            size = usual_size * float(np.sqrt(np.median(area[measured]) / usual_area))
        size = size if whole.any() else max(size, 0.8 * usual_size)
        centre = _completed(
            blobs, at_side & there, max(full, usual_area * (size / usual_size) ** 2)
        )
        stride = np.diff(centre, axis=0, prepend=np.nan)
        for step in np.flatnonzero(~(whole[1:] & whole[:-1])) + 1:
            pair = slice(step - 1, step + 1)
            slid = _slide(blobs.alpha[pair], round(size / 3)) if clear[pair].all() else np.nan
            stride[step] = slid, np.nan
        # Another blob has been taken for the subject, or the film was cut.
        stride[np.abs(np.nan_to_num(stride)).max(1) > size] = np.nan
        if body.skew:
            angle = body.angles(Cues.of(blobs, whole, size))
            heading = np.ones_like(angle)
        else:
            heading, angle = _heading(blobs, stride[:, 0] / size, there, whole), np.zeros(len(area))
        return cls(
            blobs=blobs,
            there=there,
            whole=whole,
            centre=centre,
            stride=stride,
            size=size,
            ground=ground,
            heading=heading,
            angle=angle,
        )

    @property
    def own_stride(self) -> Array:
        """(T, 2) the stride forward and across, in its sizes."""
        x, y = self.stride.T / self.size
        if not self.angle.any():
            return np.c_[x * self.heading, y]
        turned = (x + 1j * y) * np.exp(-1j * self.angle)
        return np.c_[turned.real, turned.imag]


def _completed(blobs: Blobs, cut: Array, full_area: float) -> Array:
    """Move each centre outwards, as if the missing area were a slab beyond the side."""
    missing = np.maximum(full_area - blobs.area, 0) / np.maximum(blobs.extent.max(), 1) * cut
    outwards = np.where(blobs.low[:, 0] == 0, -1, 1)
    return blobs.centre + np.c_[outwards * missing, 0 * missing]


def _slide(masks: Array, most: int) -> float:
    """Return the sideways shift that best lays one mask over the next, as far as both show."""
    shifts = range(-most, most + 1)
    pair = scipy.ndimage.gaussian_filter(masks, (0, 1, 1), mode="nearest")
    pair = pair[:, pair.any((0, 2))]
    products, width = pair[0].T @ pair[1], masks.shape[2]
    energy = np.square(pair).sum(1)
    fits = np.zeros(len(shifts))
    for index, shift in enumerate(shifts):
        early, late = max(0, -shift), max(0, shift)
        seen = energy[0, early : width - late].sum() + energy[1, late : width - early].sum()
        # A shift that moves both out of view would fit perfectly.
        fits[index] = 2 * products.trace(shift) / (seen + 0.1 * energy.sum())
    best = fits.argmax()
    if not 0 < best < len(fits) - 1:
        return np.nan
    left, top, right = fits[best - 1 : best + 2]
    return float(shifts[best] + (right - left) / (2 * (2 * top - left - right) + 1e-9))


def _heading(blobs: Blobs, speed: Array, there: Array, whole: Array) -> Array:
    """The way it travels; if it never does, the way it leans, or into the frame if it is cut."""
    known = np.isfinite(speed)
    total, count = (
        scipy.ndimage.uniform_filter1d(one, HEADING_STEPS, mode="constant")
        for one in (np.nan_to_num(speed), known.astype(float))
    )
    travels = known & (np.abs(total) > SLOWEST_TRAVEL * count)
    # Swaying to and fro is no travel.
    least_range = SLOWEST_TRAVEL * min(known.sum(), 64) * 0.6
    if travels.any() and np.ptp(np.nancumsum(speed)) > least_range:
        nearest = scipy.ndimage.distance_transform_edt(~travels, return_indices=True)[1][0]
        return np.sign(total[nearest])
    lean = (blobs.low[:, 0] + blobs.high[:, 0]) / 2 - blobs.centre[:, 0]
    inwards = blobs.alpha.shape[2] / 2 - blobs.centre[:, 0]
    return np.full(
        len(speed), -1 if (lean[whole] if whole.any() else inwards[there]).sum() < 0 else 1
    )
