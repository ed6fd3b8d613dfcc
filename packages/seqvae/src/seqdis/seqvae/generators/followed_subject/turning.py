"""The orientation of a subject that is seen from above, from the moments of its mask.

Places and directions are complex numbers. An axis has no front, so it has twice its angle.
"""

from typing import NamedTuple, Self

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.generators.followed_subject.blobs import Blobs

# In sizes a step, averaged over so many steps. Anything slower has no heading.
SLOWEST_TRAVEL, HEADING_STEPS = 0.006, 17
# A subject is upright if the mean of its long axis keeps this share of that axis's length.
_UPRIGHT = 0.7
# A mask of less elongation is as good as round, and one of less skew as symmetric.
_FAINT_CUE = 0.1


class Cues(NamedTuple):
    """What tells the angle in each of T frames. Each has a size from 0 to 1.

    Attributes:
        axis: The mask's long axis, from its second moments.
        skew: Where it has more of its far parts, such as a tail.
        travel: The direction in which it moves.
    """

    axis: Array
    skew: Array
    travel: Array

    @classmethod
    def of(cls, blobs: Blobs, whole: Array, size: float) -> Self:
        frame, row, column = blobs.alpha.nonzero()
        centre, weight = blobs.centre @ [1, 1j], blobs.alpha[frame, row, column]
        offset = column + 0.5 + 1j * (row + 0.5) - centre[frame]

        def moment(terms: Array) -> Array:
            sums = np.zeros((len(centre), 2), complex)
            np.add.at(sums, frame, weight[:, None] * np.c_[terms, np.abs(terms)])
            return sums[:, 0] / (sums[:, 1] + 1)

        steps = np.diff(centre) / size * (whole[1:] & whole[:-1])
        steps = _smoothed(np.r_[steps[:1].sum(), steps], 2)
        travel = steps / np.hypot(np.abs(steps), 2 * SLOWEST_TRAVEL)
        return cls(moment(offset**2), moment(offset * np.abs(offset) ** 2), travel)


class Body(NamedTuple):
    """How the mask of a subject lies to its travel.

    Attributes:
        axis: The angle of its long axis, doubled.
        skew: 1 if its far parts lie ahead, −1 if behind, and 0 for a subject that does not turn.
    """

    axis: float = 0.0
    skew: float = 0.0

    @classmethod
    def of(cls, cues: Cues) -> Self:
        """A subject whose axis keeps one angle in the picture is upright, and does not turn."""
        if abs(cues.axis.mean()) > max(_UPRIGHT * np.abs(cues.axis).mean(), _FAINT_CUE):
            return cls()
        ahead = (cues.skew @ cues.travel.conj()).real > 0
        return cls(float(np.angle(cues.axis @ cues.travel.conj() ** 2)), 1.0 if ahead else -1.0)

    def angles(self, cues: Cues) -> Array:
        """Return (T,) where its front points. Travel decides only what the mask leaves open."""
        doubled = cues.axis * np.exp(-1j * self.axis) + _FAINT_CUE * cues.travel**2
        angles = np.unwrap(np.angle(_smoothed(doubled, 1))) / 2
        front = self.skew * cues.skew + _FAINT_CUE * cues.travel
        ahead = _smoothed((front * np.exp(-1j * angles)).real, HEADING_STEPS)
        return np.asarray(angles + np.pi * (ahead < 0))


def _smoothed(values: Array, steps: float) -> Array:
    return np.asarray(scipy.ndimage.gaussian_filter1d(values, steps, mode="nearest"))
