"""Linking each moment to the one that looks most like it, in each view."""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.moments import Moments
from seqdis.seqvae.discovery.neighbours import Points
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.discovery.tuning import Tuning
from seqdis.seqvae.discovery.views import KINDS, View


@frozen(kw_only=True, eq=False)
class Links:
    """The look-alikes of N moments in V views.

    Attributes:
        target: (V, N) the look-alike of each moment.
        decoys: (V, D, N) links drawn by chance, under the same bars and to targets as popular.
    """

    views: tuple[View, ...]
    target: Array
    decoys: Array

    @classmethod
    def of(cls, moments: Moments, tuning: Tuning, random: np.random.Generator) -> Self:
        values, lengths = moments.tracks.values, moments.tracks.lengths
        noise = tuning.resolution * random.normal(size=values.shape)
        tracks = Tracks(values=values + noise, lengths=lengths)
        widest = max(
            1, min(moments.steps // tuning.fewest_windows, int(np.median(lengths.repeat(lengths))))
        )
        views = tuple(
            View(kind, width)
            for width in tuning.widths
            for kind in KINDS
            if width <= widest
            and (width <= tuning.widest_values if kind == "values" else width >= tuning.narrowest)
        )
        # Else a rhythm whose period is a whole number of steps would differ from bout to bout.
        shift = random.random(len(moments))
        # Of R recordings, all but 1/R of the links must leave their own, as they would by chance.
        abroad = random.random(len(moments)) * moments.recordings > 1
        found = []
        for view in views:
            points = view.describe(tracks, moments.at, tuning.window_values, shift=shift)
            barred = too_near(moments, view, tuning, abroad)
            target = Points(points, loneliness(points, barred, tuning)).nearest(points, barred)[0]
            found.append((target, _decoys(target, barred, tuning, random)))
        target, decoys = map(np.stack, zip(*found, strict=True))
        return cls(views=views, target=target, decoys=decoys)

    @property
    def widths(self) -> Array:
        return np.array([view.width for view in self.views])

    def only(self, chosen: Array) -> Self:
        """Keep the views that a mask (V,) chooses."""
        views = tuple(view for view, kept in zip(self.views, chosen, strict=True) if kept)
        return evolve(self, views=views, target=self.target[chosen], decoys=self.decoys[chosen])

    def between(self, groups: Array) -> tuple[Array, Array]:
        """Return (V, K, K) twice: the share of links from each group to each, and by chance."""
        count, views = groups.max() + 1, len(self.views)
        source = (np.arange(views)[:, None, None] * count + groups) * count

        def shares(targets: Array) -> Array:
            counts = np.bincount((source + groups[targets]).ravel(), minlength=views * count**2)
            return counts.reshape(views, count, count) / targets[0].size

        return shares(self.target[:, None]), shares(self.decoys)


def loneliness(points: Array, barred: tuple[Array, Array], tuning: Tuning) -> Array:
    """Return half the squared distance from each point to its nearest, as a bonus for `Points`.

    Without it, in many dimensions a few central points would be everybody's nearest.
    """
    first, stop = (-(-bound // tuning.thinning) for bound in barred)
    distances = Points(points[:: tuning.thinning]).nearest(points, (first, stop))[1]
    return np.nan_to_num(distances, posinf=0) / 2


def too_near(
    moments: Moments, view: View, tuning: Tuning, abroad: Array | bool = False
) -> tuple[Array, Array]:
    """A moment's neighbours in time look like it whatever the policy, so they prove nothing."""
    at, own = moments.at, moments.recording
    reach = view.width + moments.steps // tuning.fewest_zones
    start, stop = np.searchsorted(own, own), np.searchsorted(own, own, side="right")
    first = np.maximum(np.searchsorted(at, at - reach, side="right"), start)
    last = np.minimum(np.searchsorted(at, at + reach), stop)
    return np.where(abroad, start, first), np.where(abroad, stop, last)


def _decoys(
    target: Array, barred: tuple[Array, Array], tuning: Tuning, random: np.random.Generator
) -> Array:
    first, stop = barred
    pool = np.sort(target)
    below, above = np.searchsorted(pool, first), np.searchsorted(pool, stop)
    draws = (random.random((tuning.decoys, len(pool))) * (len(pool) - above + below)).astype(int)
    return pool[np.minimum(draws + (draws >= below) * (above - below), len(pool) - 1)]
