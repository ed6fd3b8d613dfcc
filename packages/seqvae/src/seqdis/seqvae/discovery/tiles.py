"""Policies as tiles of an unbroken range, such as an animal's postures and speeds.

Where no gaps exist, groups of look-alikes end wherever chance puts them. The cells of k-means are
as good, and come out nearly the same from any seed.
"""

from typing import Self

import numpy as np
import scipy
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.grouping import k_means
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.discovery.tuning import Tuning

_NARROW_SHARE = 0.2


@frozen(kw_only=True, eq=False)
class Tiles:
    """K cells in the means of the channels over a short window and a long one.

    Attributes:
        centres: (K, 2·C), from the largest cell. Empty in a rule that has no tiles.
        width: The steps of the long window.
        spread: The mean squared distance of a moment from its centre.
    """

    centres: Array
    width: int = 0
    spread: float = 1.0

    @classmethod
    def of(
        cls, moments: Moments, count: int, width: int, tuning: Tuning, random: np.random.Generator
    ) -> Self:
        points = _means(moments.tracks, moments.at, width)
        groups = k_means(
            points, count, random, starts=tuning.tile_starts, rounds=tuning.tile_rounds
        )
        centres = np.stack([points[groups == group].mean(0) for group in range(groups.max() + 1)])
        spread = np.square(points - centres[groups]).sum(1).mean() + 1e-9
        order = np.argsort(-np.bincount(groups), kind="stable")
        return cls(centres=centres[order], width=width, spread=float(spread))

    def costs(self, tracks: Tracks, at: Array) -> Array:
        """Return (N, K) for the steps `at`, in units of the spread."""
        points = _means(tracks, at, self.width)
        return scipy.spatial.distance.cdist(points, self.centres, "sqeuclidean") / self.spread


def _means(tracks: Tracks, at: Array, width: int) -> Array:
    start, stop = tracks.bounds(at)
    reaches = round(_NARROW_SHARE * width / 2), width // 2
    return np.hstack(
        [
            tracks.mean(np.maximum(at - far, start), np.minimum(at + far + 1, stop))
            for far in reaches
        ]
    )
