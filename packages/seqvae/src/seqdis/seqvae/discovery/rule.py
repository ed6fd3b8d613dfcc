"""What discovery stores, and how it labels any recording."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self

import numpy as np
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array, count_within
from seqdis.seqvae.discovery import skimming
from seqdis.seqvae.discovery.forecast import Forecast, Lagged
from seqdis.seqvae.discovery.grouping import Grouping
from seqdis.seqvae.discovery.links import loneliness, too_near
from seqdis.seqvae.discovery.lookalikes import Lookalikes
from seqdis.seqvae.discovery.scaling import Scaling
from seqdis.seqvae.discovery.tiles import Tiles
from seqdis.seqvae.discovery.tracks import Tracks, unseen
from seqdis.seqvae.discovery.views import KINDS, View

_STEPS_AT_ONCE = 2**14
_VALUES_AT_ONCE = 2**22

_Search = Callable[[Lookalikes, Array], Array]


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
        hurries: Whether shorter ones are too, as the data came in bulk.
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
    hurries: bool = False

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
        costs[unseen(features)] = 0
        return costs

    def costs_of(self, tracks: Tracks) -> Array:
        costs = np.zeros((len(tracks.values), self.policies), np.float32)
        if self.policies == 1:
            return costs
        position = count_within(tracks.lengths)
        skims = self.skims and len(self.views) > 0
        shortest = skimming.SHORTEST_IN_BULK if self.hurries else skimming.SHORTEST_SKIMMED
        long = (skims & (tracks.lengths >= shortest)).repeat(tracks.lengths)
        unclear = self._skim(tracks, position, long, costs)
        for chosen, search in (~long, Lookalikes.among_all), (unclear, Lookalikes.among_near):
            for steps in self._pieces(np.flatnonzero(chosen)):
                piece, at = self._around(tracks, steps)
                if self.tiles.centres.size:
                    total = self.tiles.costs(piece, at)
                else:
                    votes = self._votes(piece, at, position[steps], search)
                    total = votes + self._misfit(piece, at)
                costs[steps] = total - total.min(1, keepdims=True)
        return costs

    def _skim(self, tracks: Tracks, position: Array, long: Array, costs: Array) -> Array:
        """Fill in the costs of the calm ones among the `long` steps, and return the others."""
        spacing = skimming.glance_spacing(self.switch)
        if not (spacing and long.any()):
            return long
        firsts = np.flatnonzero(position % spacing == 0)
        sizes = np.diff(firsts, append=len(costs))
        middles, opens = firsts + sizes // 2, position[firsts] == 0
        shares, misfit = np.zeros((2, len(firsts), self.policies), np.float32)
        for cells in self._pieces(np.flatnonzero(long[firsts]), spacing):
            piece, at = self._around(tracks, middles[cells])
            shares[cells] = self._glance(piece, at, self._first_views)
            misfit[cells] = self._misfit(piece, at)
        calm = skimming.is_unanimous(shares, opens)
        other_views = np.delete(np.arange(len(self.views)), self._first_views)
        if len(other_views):
            for cells in self._pieces(np.flatnonzero(long[firsts] & ~calm), spacing):
                shares[cells] += self._glance(*self._around(tracks, middles[cells]), other_views)
        calm |= skimming.is_calm(shares, opens)
        total = self.link_costs.astype(np.float32)[shares.argmax(1)] + misfit
        costs[:] = (total - total.min(1, keepdims=True)).repeat(sizes, 0)
        return long & ~calm.repeat(sizes)

    def _glance(self, tracks: Tracks, at: Array, views: Array) -> Array:
        shares, rows = np.zeros((len(at), self.policies)), np.arange(len(at))
        for index in views:
            points = self._views[index].describe(tracks, at, self.window_values)
            shares[rows, self._stored[index].among_few(points)] += self.weights[index]
        return shares

    def _votes(self, tracks: Tracks, at: Array, position: Array, search: _Search) -> Array:
        total, last = np.zeros((len(at), self.policies), np.float32), tracks.bounds(at)[1] - 1
        for index, stride in enumerate(self.views[:, 2].tolist()):
            asked = np.minimum(at - position % stride + stride // 2, last)
            asked, which = np.unique(asked, return_inverse=True)
            points = self._views[index].describe(tracks, asked, self.window_values)
            like = search(self._stored[index], points)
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

    def _around(self, tracks: Tracks, at: Array) -> tuple[Tracks, Array]:
        """Keep the steps that the costs of the steps `at` depend on."""
        viewed = self.views[:, 1:].sum(1).max(initial=0) // 2 + 2
        return tracks.around(at, max(self._lags + 1, viewed, self.tiles.width), slides=True)

    def _pieces(self, places: Array, spacing: int = 1) -> Iterator[Array]:
        size = min(_STEPS_AT_ONCE, _VALUES_AT_ONCE // (self.values.shape[1] * self.policies))
        size = max(1, size // spacing)
        return (places[first : first + size] for first in range(0, len(places), size))

    @cached_property
    def _views(self) -> list[View]:
        return [View(KINDS[kind], width) for kind, width, _ in self.views.tolist()]

    @cached_property
    def _first_views(self) -> Array:
        return skimming.first_views(self._views, self._stored)

    @cached_property
    def _stored(self) -> list[Lookalikes]:
        tracks = Tracks(values=self.values, lengths=self.lengths)
        described = (view.describe(tracks, self.at, self.window_values) for view in self._views)
        return [
            Lookalikes(points, bonus, self.policy)
            for points, bonus in zip(described, self.bonus, strict=True)
        ]


def _doubt(found: Grouping) -> float:
    return found.tuning.doubt * max(0.0, 1 - found.purity)


def _bonus(found: Grouping, view: View) -> Array:
    moments, tuning = found.moments, found.tuning
    points = view.describe(moments.tracks, moments.at, tuning.window_values)
    return loneliness(points, too_near(moments, view, tuning), tuning)
