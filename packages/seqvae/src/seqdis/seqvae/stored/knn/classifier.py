"""The classifier of format 1: nearest neighbours and an autoregression, or else k-means cells."""

from functools import cached_property
from typing import Annotated

import numpy as np
import scipy
from attrs import frozen

from seqdis.core.data.sequences import Array, count_within
from seqdis.seqvae.policies.classifier import Labels
from seqdis.seqvae.policies.hmm import forward_backward, switch_costs, viterbi
from seqdis.seqvae.policies.scaling import Scaling, unseen
from seqdis.seqvae.stored.knn.windows import Tracks, in_pieces

_SHAPE, _SPECTRUM = 1, 2
# Of the Student's t that the autoregression's errors follow.
_DEGREES = 4


@frozen(kw_only=True, eq=False)
class KnnClassifier:
    """Labels by N stored steps, in V feature sets.

    Attributes:
        values: (S, C) the stored steps and their surroundings, in stretches of `lengths`.
        at: (N,) where the stored steps stand in those.
        views: (V, 3) each feature set's kind, width and stride, with its share of `weights`.
        bonus: (V, N) is taken off the squared distance to each stored step.
        link_costs: (K, K) the nats of a neighbour of each policy, under each policy.
        coefficients: (C, lags + 1, K) with `variances` (C, 1, K), each policy's autoregression.
        centres: (K, 2·C) if there are any, the costs are the distances to these alone.
    """

    scaling: Annotated[Scaling, "scaling"]
    values: Annotated[Array, "values"]
    lengths: Annotated[Array, "lengths"]
    at: Annotated[Array, "at"]
    policy: Annotated[Array, "policy"]
    views: Annotated[Array, "views"]
    weights: Annotated[Array, "weights"]
    bonus: Annotated[Array, "bonus"]
    window_values: Annotated[int, "window_values"]
    link_costs: Annotated[Array, "link_costs"]
    coefficients: Annotated[Array, "forecast.coefficients"]
    variances: Annotated[Array, "forecast.variances"]
    forecast_weight: Annotated[float, "forecast_weight"]
    forecast_cap: Annotated[float, "forecast_cap"]
    switch: Annotated[float, "switch"]
    temperature: Annotated[float, "temperature"]
    label_smoothing: Annotated[float, "doubt"]
    centres: Annotated[Array, "tiles.centres"]
    centre_width: Annotated[int, "tiles.width"]
    centre_spread: Annotated[float, "tiles.spread"]

    @property
    def policies(self) -> int:
        return len(self.link_costs)

    def costs(self, features: Array, lengths: Array) -> Array:
        """Map features (S, F) to (S, K), in nats above each step's cheapest policy."""
        tracks = Tracks(values=self.scaling(features, lengths), lengths=lengths)
        costs = np.zeros((len(features), self.policies), np.float32)
        position = count_within(lengths)
        for at in in_pieces(len(costs)) * (self.policies > 1):
            if self.centres.size:
                costs[at] = self._distances(tracks, at)
            else:
                costs[at] = self._votes(tracks, at, position[at]) + self._errors(tracks, at)
        costs[unseen(features)] = 0
        return costs - costs.min(1, keepdims=True)

    def decode(self, costs: Array, lengths: Array) -> Labels:
        switch, smoothing = switch_costs(self.switch, lengths), np.float32(self.label_smoothing)
        posterior = forward_backward(costs / self.temperature, switch / self.temperature)
        return Labels(
            viterbi(costs, switch), (1 - smoothing) * posterior + smoothing / costs.shape[1]
        )

    def _distances(self, tracks: Tracks, at: Array) -> Array:
        reaches = round(0.2 * self.centre_width / 2), self.centre_width // 2
        points = np.hstack([tracks.mean_around(at, reach, reach) for reach in reaches])
        squared = scipy.spatial.distance.cdist(points, self.centres, "sqeuclidean")
        return np.asarray(squared / self.centre_spread)

    def _votes(self, tracks: Tracks, at: Array, position: Array) -> Array:
        total, last = np.zeros((len(at), self.policies), np.float32), tracks.bounds(at)[1] - 1
        for view, weight, (centre, terms) in zip(
            self.views, self.weights, self._stored, strict=True
        ):
            asked = np.minimum(at - position % view[2] + view[2] // 2, last)
            asked, which = np.unique(asked, return_inverse=True)
            points = self._describe(tracks, asked, view) - centre
            nearest = (np.c_[points, np.ones(len(points), np.float32)] @ terms).argmin(1)
            total += weight * self.link_costs[self.policy[nearest][which]]
        return total

    def _errors(self, tracks: Tracks, at: Array) -> Array:
        """The better of the forecasts from the past and from the future, capped."""
        (start, stop), sides = tracks.bounds(at), []
        for sign, whole in (-1, at > start), (1, at < stop - 1):
            steps = at[:, None] + sign * np.arange(1, self.coefficients.shape[1] + 1)
            given = tracks.values.T[:, np.clip(steps, start[:, None], stop[:, None] - 1)]
            given[..., -1] = 1
            errors = np.square(given @ self.coefficients - tracks.values[at].T[..., None])
            costs = (_DEGREES + 1) * np.log1p(errors / (_DEGREES * self.variances))
            costs = (costs + np.log(self.variances)).sum(0) / 2
            sides.append(np.where(whole[:, None], costs, np.finfo(np.float32).max))
        costs = np.minimum(*sides)
        costs -= costs.min(1, keepdims=True)
        return self.forecast_weight * np.minimum(costs, self.forecast_cap)

    def _describe(self, tracks: Tracks, at: Array, view: Array) -> Array:
        kind, width, _ = view.tolist()
        if kind == _SPECTRUM:
            return np.hstack(tracks.spectrum(at, width), dtype=np.float32)
        found = tracks.subsequences(at, width, self.window_values, normalised=kind == _SHAPE)
        return found.astype(np.float32)

    @cached_property
    def _stored(self) -> list[tuple[Array, Array]]:
        """For each view, a centre and the matrix that maps points round it to distances."""
        tracks, found = Tracks(values=self.values, lengths=self.lengths), []
        for view, bonus in zip(self.views, self.bonus, strict=True):
            points = self._describe(tracks, self.at, view)
            points -= (centre := points.mean(0))
            found.append((centre, np.c_[-2 * points, np.square(points).sum(1) - bonus].T.copy()))
        return found
