"""Novelty detection: the distance of a window's levels and energies from a Gaussian mixture."""

from typing import Annotated, Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.policies.blocks import golden_sequence
from seqdis.seqvae.policies.discovery.clustering import bisecting_partition
from seqdis.seqvae.policies.windows import RESOLUTION, Signal, by_step, window_means

_WIDEST, _WINDOWS = 32, 4096
_MAX_COMPONENTS, _WINDOWS_IN_A_COMPONENT = 24, 12
# A component's variances are mixed with the pooled ones, as if from so many more windows.
_PRIOR_WINDOWS = 6
# The threshold is cross-validated, with so many spans of the data dealt out to the folds.
_FOLDS, _SPANS = 3, 12
_QUANTILE, _MARGIN = 0.95, 1.1


@frozen(kw_only=True, eq=False)
class Novelty:
    """M Gaussians that share their axes, over the D features of windows of `width` steps.

    Attributes:
        whitening: (D, D).
        means: (M, D) with `precisions`, along those axes.
        threshold: The root mean squared distance that counts as a novelty of 1.
    """

    width: Annotated[int, "width"]
    whitening: Annotated[Array, "whitening"]
    means: Annotated[Array, "means"]
    precisions: Annotated[Array, "precisions"]
    threshold: Annotated[float, "threshold"] = 1.0

    @classmethod
    def fit(cls, signal: Signal) -> Self | None:
        """None if the data has too few windows to tell what is usual."""
        typical = float(np.median(signal.lengths.repeat(signal.lengths)[signal.seen]))
        width = min(_WIDEST, 2 ** int(np.log2(max(typical / 2, 1))))
        steps = np.flatnonzero(signal.seen & (signal.lengths >= width).repeat(signal.lengths))
        windows = min(_WINDOWS, len(steps) / width)
        if windows < _SPANS:
            return None
        places = (np.arange(_WINDOWS) + golden_sequence(_WINDOWS)) / _WINDOWS
        inputs = np.hstack(signal.features_at(steps[(places * len(steps)).astype(int)], width)[:2])
        fold = (places * _SPANS).astype(int) % _FOLDS
        held_out = [
            cls._mixture(inputs[fold != one], width, windows)._distances(inputs[fold == one])
            for one in range(_FOLDS)
        ]
        # A state that occurs once is far from the other folds, and is no measure of what is usual.
        usual = np.median([np.quantile(own, _QUANTILE) for own in held_out])
        threshold = _MARGIN * max(float(usual), 1.0)
        return evolve(cls._mixture(inputs, width, windows), threshold=threshold)

    @classmethod
    def _mixture(cls, inputs: Array, width: int, windows: float) -> Self:
        count = int(np.clip(windows / _WINDOWS_IN_A_COMPONENT, 1, _MAX_COMPONENTS))
        labels = np.unique(bisecting_partition(inputs, count), return_inverse=True)[1]
        members = np.eye(labels.max() + 1)[labels].T
        sizes = members.sum(1, keepdims=True)
        means = members @ inputs / sizes
        residuals = inputs - means[labels]
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(inputs))
        floor = variances.mean() * len(variances) / windows / 4 + (3 * RESOLUTION) ** 2
        whitening = axes / np.sqrt(variances + floor)
        prior = _PRIOR_WINDOWS * len(inputs) / windows
        spreads = (members @ np.square(residuals @ whitening) + prior) / (sizes + prior)
        return cls(
            width=width,
            whitening=whitening.astype(np.float32),
            means=(means @ whitening).astype(np.float32),
            precisions=(1 / spreads).astype(np.float32),
        )

    def _distances(self, inputs: Array) -> Array:
        points, weighted = (inputs @ self.whitening).astype(float), self.means * self.precisions
        squared = np.square(points) @ self.precisions.T - 2 * points @ weighted.T
        least = (squared + (self.means * weighted).sum(1, dtype=float)).min(1)
        return np.sqrt(np.maximum(least, 0) / points.shape[1], dtype=np.float32)

    def __call__(self, signal: Signal) -> Array:
        """Return (S,), above 1 where a step is novel. It is 0 in a stretch too short to judge."""
        blocks, distances = signal.by_block(
            self.width, lambda own: self._distances(signal.levels_and_energies(own, self.width))
        )
        logs = window_means(np.log(distances[:, None] + np.float32(1e-3)), blocks, self.width)
        judged = signal.seen & (signal.lengths >= self.width).repeat(signal.lengths)
        return np.exp(by_step(logs, blocks)[:, 0]) / np.float32(self.threshold) * judged
