"""The ways in which two moments can look alike."""

from typing import NamedTuple

import numpy as np

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.tracks import Tracks

KINDS = ("values", "shape", "spectrum")
_FEWEST_POINTS, _MOST_POINTS = 4, 32
_STILL = 1e-4


class View(NamedTuple):
    """A window round each moment, seen in one of three ways.

    `values` is the window as it is. `shape` has its level and size taken out. `spectrum` is each
    channel's level and its energy by octave, and how channels move together. It ignores the phase.
    """

    kind: str
    width: int

    def describe(
        self,
        tracks: Tracks,
        at: Array,
        size: int,
        *,
        shift: Array | None = None,
    ) -> Array:
        """Return a point for each of the steps `at`.

        Args:
            size: About how many numbers a window is averaged down to.
            shift: Move each window by this fraction of a step.
        """
        if self.kind == "spectrum":
            here = np.hstack(self.spectrum(tracks, at))
            if shift is not None:
                later = np.minimum(at + 1, tracks.bounds(at)[1] - 1)
                here += shift[:, None] * (np.hstack(self.spectrum(tracks, later)) - here)
            return here.astype(np.float32)
        start, first, stop = self._placed(tracks, at)
        fitting = 2 ** int(np.log2(max(1, size / tracks.values.shape[1])))
        points = min(self.width, max(_FEWEST_POINTS, min(fitting, _MOST_POINTS)))
        each = self.width // points
        edges = first[:, None] + each * np.arange(points)

        def means(offset: int) -> Array:
            begin = np.clip(edges + offset, start[:, None], stop[:, None] - 1)
            return tracks.mean(begin, np.minimum(begin + each, stop[:, None]))

        window = means(0) if shift is None else _cubic([*map(means, (-1, 0, 1, 2))], shift)
        if self.kind == "shape":
            window -= window.mean(1, keepdims=True)
            window /= np.sqrt(np.mean(window**2, (1, 2), keepdims=True) + _STILL)
        return window.reshape(len(at), -1).astype(np.float32)

    def spectrum(self, tracks: Tracks, at: Array) -> tuple[Array, Array]:
        """Return what each channel is like by itself, and how the channels move together."""
        _, first, stop = self._placed(tracks, at)
        stop = np.minimum(first + self.width, stop)
        scales = {1} | {self.width >> octave for octave in range(2, 7)} - {0}
        energies = [tracks.energy(scale, first, stop) for scale in sorted(scales)]
        alone = [tracks.mean(first, stop), *(0.5 * np.log(each + _STILL) for each in energies)]
        return np.hstack(alone), tracks.couplings(first, stop, 10 * _STILL)

    def _placed(self, tracks: Tracks, at: Array) -> tuple[Array, Array, Array]:
        """Return the start of each step's stretch, that of its window, and the stretch's stop."""
        start, stop = tracks.bounds(at)
        return start, np.maximum(np.minimum(at - self.width // 2, stop - self.width), start), stop


def _cubic(values: list[Array], shift: Array) -> Array:
    """Interpolate by Lagrange's formula between values at −1, 0, 1 and 2."""
    t = shift[:, None, None]
    outer = (t + 1) * values[3] - (t - 2) * values[0]
    inner = (t - 1) * values[1] - t * values[2]
    return t * (t - 1) / 6 * outer + (t + 1) * (t - 2) / 2 * inner
