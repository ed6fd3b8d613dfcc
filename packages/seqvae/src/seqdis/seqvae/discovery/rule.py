"""What discovery stores, and how it labels any recording."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array, count_within
from seqdis.seqvae.discovery import skimming
from seqdis.seqvae.discovery.forecast import Forecast, Lagged
from seqdis.seqvae.discovery.grouping import Grouping
from seqdis.seqvae.discovery.links import loneliness, too_near
from seqdis.seqvae.discovery.neighbours import Points
from seqdis.seqvae.discovery.scaling import Scaling
from seqdis.seqvae.discovery.tiles import Tiles
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.discovery.views import KINDS, View

_STEPS_AT_ONCE = 2**14
_VALUES_AT_ONCE = 2**22


@frozen(kw_only=True, eq=False, slots=False)
class Rule:
    """A step's cost under a policy comes from its look-alikes among N stored moments, and from
    how well the policy forecasts it.

    Attributes:
        values: (S, C) the steps around the moments, in stretches of `lengths`.
        at: (N,) where the moments stand in them.
        policy: (N,) of each moment.
        views: (V, 3) for each view its index in `KINDS`, its width, and every how many steps it
            is consulted.
        weights: (V,) of the views.
        bonus: (V, N) see `Points`.
        link_costs: (K, K) the nats of a look-alike of each policy, under each policy.
        switch: The nats that a change of policy costs.
        temperature: The costs are divided by this for probabilities.
        doubt: The share of each step's probability that is spread over all policies.
        tiles: If there are any, the costs are theirs alone.
        skims: Whether long stretches are skimmed.
    """

    scaling: Scaling
    values: Array
    lengths: Array
    at: Array
    policy: Array
    views: Array
    weights: Array
    bonus: Array
    window_values: int
    link_costs: Array
    forecast: Forecast
    forecast_weight: float
    forecast_cap: float
    switch: float
    temperature: float
    doubt: float
    tiles: Tiles
    skims: bool = False

    @classmethod
    def of(cls, found: Grouping, scaling: Scaling, lagged: Lagged) -> Self:
        moments, tuning = found.moments, found.tuning
        order = np.argsort(-found.weights, kind="stable")
        kept = order[found.weights[order].cumsum() - found.weights[order] < tuning.kept_weight]
        kept = kept[: len(kept) * (found.count > 1)]
        least_stride = max(1, int(min(found.grain / 4, tuning.widest_spacing)))
        views = [found.links.views[index] for index in kept]
        return cls(
            scaling=scaling,
            values=moments.tracks.values,
            lengths=moments.tracks.lengths,
            at=moments.at,
            policy=found.groups,
            views=np.array(
                [
                    (KINDS.index(kind), width, max(width // 8, least_stride))
                    for kind, width in views
                ],
                int,
            ).reshape(-1, 3),
            weights=found.weights[kept] / max(found.weights[kept].sum(), 1e-9),
            bonus=np.array([_bonus(found, view) for view in views], np.float32),
            window_values=tuning.window_values,
            link_costs=found.link_costs(),
            forecast=Forecast.of(lagged, found.groups),
            forecast_weight=found.forecast_weight,
            forecast_cap=tuning.forecast_cap,
            switch=2 * tuning.switch_cost * found.grain,
            temperature=1 / float(found.weights @ (1 / found.links.widths)),
            doubt=_doubt(found),
            tiles=Tiles(centres=np.empty((0, 0))),
            skims=True,
        )

    def tiled(self, tiles: Tiles, found: Grouping) -> Self:
        """Label by tiles, of which `found` is the grouping."""
        count, tuning = len(tiles.centres), found.tuning
        return evolve(
            self,
            policy=found.groups,
            views=self.views[:0],
            weights=self.weights[:0],
            bonus=self.bonus[:0],
            link_costs=np.zeros((count, count)),
            switch=tuning.tile_switch_cost * tiles.width,
            temperature=tuning.tile_temperature,
            doubt=_doubt(found),
            tiles=tiles,
        )

    @property
    def policies(self) -> int:
        return len(self.link_costs)

    def costs(self, features: Array, lengths: Array) -> Array:
        """Map features (S, F) of stretches to (S, K), in nats above each step's cheapest policy."""
        costs = self.costs_of(self.scaling(features, lengths))
        costs[np.isnan(features).all(1)] = 0
        return costs

    def costs_of(self, tracks: Tracks) -> Array:
        costs = np.zeros((len(tracks.values), self.policies), np.float32)
        if self.policies == 1:
            return costs
        position = count_within(tracks.lengths)
        for steps in self._pieces(self._skim(tracks, position, costs)):
            piece, at = tracks.around(steps, self._reach)
            if self.tiles.centres.size:
                total = self.tiles.costs(piece, at)
            else:
                total = self._votes(piece, at, position[steps]) + self._misfit(piece, at)
            costs[steps] = total - total.min(1, keepdims=True)
        return costs

    def _skim(self, tracks: Tracks, position: Array, costs: Array) -> Array:
        """Fill in the costs of calm steps, and return the other steps."""
        long = tracks.lengths >= skimming.SHORTEST_SKIMMED
        spacing = skimming.glance_spacing(self.switch)
        if not (self.skims and len(self.views) and spacing and long.any()):
            return np.arange(len(costs))
        firsts = np.flatnonzero(position % spacing == 0)
        sizes = np.diff(firsts, append=len(costs))
        shares, total = np.zeros((2, len(firsts), self.policies), np.float32)
        for cells in self._pieces(
            np.flatnonzero(long.repeat(-(-tracks.lengths // spacing))), spacing
        ):
            piece, at = tracks.around(firsts[cells] + sizes[cells] // 2, self._reach)
            shares[cells] = self._glance(piece, at)
            total[cells] = self.link_costs[shares[cells].argmax(1)] + self._misfit(piece, at)
        costs[:] = (total - total.min(1, keepdims=True)).repeat(sizes, 0)
        return np.flatnonzero((~skimming.is_calm(shares, position[firsts] == 0)).repeat(sizes))

    def _glance(self, tracks: Tracks, at: Array) -> Array:
        shares, (policy, few) = np.zeros((len(at), self.policies)), self._few_stored
        for (kind, width, _), weight, stored in zip(self.views, self.weights, few, strict=True):
            points = View(KINDS[kind], int(width)).describe(tracks, at, self.window_values)
            shares[np.arange(len(at)), policy[stored.nearest(points)[0]]] += weight
        return shares

    def _votes(self, tracks: Tracks, at: Array, position: Array) -> Array:
        total = np.zeros((len(at), self.policies), np.float32)
        for index, (kind, width, stride) in enumerate(self.views.tolist()):
            asked = np.minimum(at - position % stride + stride // 2, tracks.bounds(at)[1] - 1)
            asked, which = np.unique(asked, return_inverse=True)
            points = View(KINDS[kind], width).describe(tracks, asked, self.window_values)
            like = self.policy[self._stored[index].nearest(points)[0]]
            total += (self.weights[index] * self.link_costs).astype(np.float32)[like[which]]
        return total

    def _misfit(self, tracks: Tracks, at: Array) -> Array | float:
        if not self.forecast_weight:
            return 0.0
        lagged = Lagged.of(tracks, at, self._lags)
        return self.forecast_weight * self.forecast.evidence(lagged, self.forecast_cap)

    @property
    def _lags(self) -> int:
        return self.forecast.coefficients.shape[1] - 1

    @property
    def _reach(self) -> int:
        return max(self._lags + 1, 2 * self.views[:, 1:].max(initial=0), self.tiles.width)

    def _pieces(self, places: Array, spacing: int = 1) -> Iterator[Array]:
        size = min(_STEPS_AT_ONCE, _VALUES_AT_ONCE // (self.values.shape[1] * self.policies))
        size = max(1, size // spacing)
        return (places[first : first + size] for first in range(0, len(places), size))

    @cached_property
    def _stored(self) -> list[Points]:
        return self._points(np.arange(len(self.at)))

    @cached_property
    def _few_stored(self) -> tuple[Array, list[Points]]:
        chosen = skimming.few_moments(self.policy, self.policies)
        return self.policy[chosen], self._points(chosen)

    def _points(self, chosen: Array) -> list[Points]:
        tracks, at = Tracks(values=self.values, lengths=self.lengths), self.at[chosen]
        return [
            Points(View(KINDS[kind], width).describe(tracks, at, self.window_values), bonus[chosen])
            for (kind, width, _), bonus in zip(self.views.tolist(), self.bonus, strict=True)
        ]


def _doubt(found: Grouping) -> float:
    return found.tuning.doubt * max(0.0, 1 - found.purity)


def _bonus(found: Grouping, view: View) -> Array:
    moments, tuning = found.moments, found.tuning
    points = view.describe(moments.tracks, moments.at, tuning.window_values)
    return loneliness(points, too_near(moments, view, tuning), tuning)
