"""The numbers by which a classifier sees a step."""

from typing import Self

import numpy as np
import scipy
import torch
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.discovery.views import View
from seqdis.seqvae.refining.tuning import RefineTuning

_JITTER = 1e-3


@frozen(kw_only=True, eq=False)
class Sight:
    """A step's *look* is its levels, trends and rhythms in several windows, D numbers in all.

    Attributes:
        levels: (W, 2) the width and the weight of each window whose mean counts.
        rhythms: The same for trends, energy by octave, and the couplings of channels.
        centre: (D,) with `spread`, gives looks a total variance of 1.
        landmarks: (L, D) looks, of which a step's closeness to each counts too.
        whitening: (L, L) makes those closenesses a Gaussian kernel's features.
        policy_weight: The factor of the discovered policy, one-hot.
    """

    levels: Array
    rhythms: Array
    energy_weight: float
    centre: Array
    spread: float
    landmarks: Array
    whitening: Array
    policies: int
    policy_weight: float

    @classmethod
    def of(
        cls,
        tracks: Tracks,
        sample: Array,
        policies: int,
        bout_length: float,
        tuning: RefineTuning,
        random: np.random.Generator,
    ) -> Self:
        """Measure the steps `sample`."""

        def windows(widths: tuple[int, ...], reach: float) -> Array:
            weights = np.minimum(1, reach * bout_length / np.array(widths))
            return np.c_[widths, weights][
                (weights >= tuning.least_weight) | (weights == weights[0])
            ]

        raw = cls(
            levels=windows(tuning.widths, tuning.level_reach),
            rhythms=windows(tuning.widths[1:], tuning.rhythm_reach),
            energy_weight=tuning.energy_weight,
            centre=np.zeros(1, np.float32),
            spread=1.0,
            landmarks=np.empty((0, 0)),
            whitening=np.empty((0, 0)),
            policies=policies,
            policy_weight=tuning.policy_weight,
        )
        looks = raw.looks(tracks, sample)
        centre, spread = looks.mean(0), _spread(looks)
        looks = (looks - centre) / spread
        landmarks = looks[random.permutation(len(looks))[: tuning.landmarks]]
        variances, axes = np.linalg.eigh(_closeness(landmarks, landmarks))
        whitening = (axes / np.sqrt(variances + _JITTER)).astype(np.float32)
        whitening /= _spread(_closeness(looks, landmarks) @ whitening)
        return evolve(raw, centre=centre, spread=spread, landmarks=landmarks, whitening=whitening)

    @property
    def reach(self) -> int:
        """How many steps to either side a look depends on."""
        return int(max(self.levels[:, 0].max(), self.rhythms[:, 0].max()))

    def looks(self, tracks: Tracks, at: Array) -> Array:
        """Return (N, D) for the steps `at`."""
        start, stop = tracks.bounds(at)

        def mean(before: int, after: int) -> Array:
            return tracks.mean(np.maximum(at - before, start), np.minimum(at + after + 1, stop))

        parts = [weight * mean(int(width) // 2, int(width) // 2) for width, weight in self.levels]
        for width, weight in self.rhythms:
            alone, couplings = View("spectrum", int(width)).spectrum(tracks, at)
            energies = self.energy_weight * alone[:, tracks.values.shape[1] :]
            trend = mean(0, int(width) // 2) - mean(int(width) // 2, 0)
            parts += [weight * trend, weight * energies, weight * couplings]
        return (np.hstack(parts, dtype=np.float32) - self.centre) / np.float32(self.spread)

    def inputs(self, looks: Array, policy: Array) -> Array:
        """Return what the classifier is given, for looks and their discovered policies (N,)."""
        found = np.float32(self.policy_weight) * np.eye(self.policies, dtype=np.float32)[policy]
        return np.hstack([looks, _closeness(looks, self.landmarks) @ self.whitening, found])

    def emphasis(self, looks: Array, tuning: RefineTuning) -> Array:
        """Return the square matrix that weighs the inputs for telling names apart."""
        variances, axes = np.linalg.eigh(np.cov(looks.T))
        floor = tuning.evening_floor * variances.mean() + 1e-12
        evened = axes * (variances + floor) ** -tuning.evening
        parts = evened / _spread(looks @ evened), tuning.kernel_weight * np.eye(len(self.landmarks))
        return scipy.linalg.block_diag(*parts, np.eye(self.policies)).astype(np.float32)


def _closeness(looks: Array, landmarks: Array) -> Array:
    distances = torch.cdist(torch.from_numpy(looks), torch.from_numpy(landmarks))
    return distances.square().neg().exp().numpy()


def _spread(points: Array) -> float:
    return float(np.sqrt(points.var(0).sum()) + 1e-6)
