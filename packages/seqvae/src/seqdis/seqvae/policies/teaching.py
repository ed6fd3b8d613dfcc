"""Few-shot classification from named bouts, with open-set classes for what none resembles."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import scipy
from attrs import evolve, frozen

from seqdis.core.data.sequences import Array, count_within, even_sample
from seqdis.seqvae.policies.classifier import Classifier, Discriminant
from seqdis.seqvae.policies.windows import Features, Signal

_EXAMPLE_STEPS, _UNLABELLED_STEPS = 3000, 3000
# The widths of the experts' windows, in typical examples.
_WIDTHS = (1 / 4, 1, 4)
_FOLDS = 5
# Modes are used only if they cut the errors on held-out examples to this share.
_MODE_ERROR_RATIO = 0.4
# A step is an outlier beyond this quantile of held-out examples' nearest-neighbour distances.
_OUTLIER_QUANTILE = 0.95
# A discovered policy stays unnamed if its outliers are this share of it, and this share of all.
_MIN_OUTLIERS, _MIN_SHARE = 0.5, 0.01
# Unnamed policies come from the first level whose NMI with the examples is this near the best.
_MIN_RELATIVE_NMI = 0.8
_MAX_CLASSES = 64
# For the ridge, so many labelled steps count as one independent sample.
_STEPS_PER_SAMPLE = 64


@frozen(kw_only=True, eq=False, slots=False)
class TrainingSet:
    """N steps of examples, and then U unlabelled steps.

    Attributes:
        features: Of all N + U, by the width of their window.
        bout: (N,) which example each step is from.
        name: (N,) its class.
        unnamed: (U,) a class after the names where a step resembles no example, and else −1.
        bout_steps: Of a typical example.
    """

    signal: Signal
    features: dict[int, Features]
    steps: Array
    bout: Array
    name: Array
    unnamed: Array
    bout_steps: float

    @classmethod
    def of(
        cls, signal: Signal, learnable: Array, bouts: Array, names: Array, levels: Sequence[Array]
    ) -> Self:
        """Gather the examples `bouts` (S,), whose names are (B,), and a sample of the rest.

        Args:
            levels: Discovered paths (S,). The unnamed classes come from the one that fits best.
        """
        from sklearn.metrics import normalized_mutual_info_score

        marked = np.flatnonzero(bouts >= 0)
        marked = marked[np.argsort(bouts[marked], kind="stable")]
        sizes = np.bincount(bouts[marked])
        # A bout's steps are correlated, so it is weighted by the square root of their number.
        counts = np.sqrt(sizes) / np.bincount(names, np.sqrt(sizes))[names] / (names.max() + 1)
        counts = np.ceil(counts * _EXAMPLE_STEPS).astype(int)
        bout = np.arange(len(sizes)).repeat(counts)
        within = ((count_within(counts) + 0.5) * (sizes / counts)[bout]).astype(int)
        labelled = marked[(sizes.cumsum() - sizes)[bout] + within]
        pool = np.flatnonzero(learnable & signal.seen)
        pool = pool[even_sample(len(pool), _UNLABELLED_STEPS)] if pool.size else marked
        # The partners that share an example have it in a stretch each.
        stretch = np.searchsorted(signal.lengths.cumsum(), marked, "right")
        pieces = np.unique(np.c_[bouts[marked], stretch], axis=0, return_counts=True)[1]
        typical = float(np.median(pieces))
        widths = {2 ** round(np.log2(max(1, share * typical))) for share in _WIDTHS}
        steps = np.r_[labelled, pool]
        features = {width: signal.features_at(steps, width) for width in sorted(widths)}
        points = _points(features[min(widths)])
        # The halves of a name's only example stand in for two examples.
        part = 2 * bout + ((np.bincount(names)[names[bout]] == 1) & (2 * within >= sizes[bout]))
        outlying = _outliers(points[: len(labelled)], part, points[len(labelled) :])
        outlying &= bouts[pool] < 0
        known = np.r_[names[bout], np.full(outlying.sum(), -1)]
        fits = [
            normalized_mutual_info_score(known, path[np.r_[labelled, pool[outlying]]])
            for path in levels
        ]
        best = levels[int(np.argmax(np.array(fits) >= _MIN_RELATIVE_NMI * max(fits)))]
        # The brief policies that lie between two others are no behaviours.
        bout_counts = np.bincount(best[np.diff(best, prepend=-1) != 0])
        outlying &= (np.bincount(best) >= bout_counts * typical / 2)[best[pool]]
        found = cls(
            signal=signal,
            features=features,
            steps=steps,
            bout=bout,
            name=names[bout],
            unnamed=_unnamed(outlying, best[pool], int(names.max()) + 1),
            bout_steps=typical,
        )
        return found._simplest()

    def _simplest(self) -> Self:
        """Modes can tell one subject from another, which a few examples cannot correct."""
        plain = evolve(
            self,
            signal=evolve(self.signal, transitions=()),
            features={
                width: own._replace(modes=own.modes[:, :0]) for width, own in self.features.items()
            },
        )
        needed = self.signal.transitions and self._errors() < _MODE_ERROR_RATIO * plain._errors()
        return self if needed else plain

    def _errors(self) -> int:
        return sum(np.count_nonzero(guess != name) for name, guess in self._held_out)

    @cached_property
    def _held_out(self) -> list[tuple[Array, Array]]:
        """The names of each fold's steps, and the guesses of a fit to the other folds."""

        def guesses(fold: Array) -> Array:
            rows = np.flatnonzero(fold)
            costs = [one(self.features[one.width].only(rows)) for one in self._fit(~fold)]
            return np.asarray(np.tensordot(self._weights, costs, 1).argmin(1))

        return [(self.name[fold], guesses(fold)) for fold in self._folds()]

    @property
    def _weights(self) -> Array:
        """Wide windows blur changes, which examples do not show, so they count less."""
        weights = np.array([*self.features]) ** -0.5
        return np.asarray(weights / weights.sum())

    def points_at(self, steps: Array) -> Array:
        """Return the coordinates in which the distance between steps is measured."""
        return _points(self.signal.features_at(steps, min(self.features)))

    def classifier(self) -> Classifier:
        experts = self._fit(np.ones(len(self.name), bool))
        switch = float(np.log(2 + self.bout_steps * (len(experts[0].bias) - 1)))
        temperature = self.bout_steps / switch / 4
        return Classifier(
            experts=experts,
            weights=self._weights,
            transitions=self.signal.transitions,
            temperature=temperature,
            switch=switch,
        )

    def expected_f1(self, classes: Array) -> dict[int, float]:
        """Return each name's cross-validated F1, at the class frequencies of `classes` (S,)."""
        names = int(self.name.max()) + 1
        confusion = np.zeros((names, names + 1))
        for name, guess in self._held_out:
            np.add.at(confusion, (name, np.minimum(guess, names)), 1)
        tested = np.flatnonzero(confusion.sum(1))
        shares = np.bincount(classes, minlength=names)[tested] + 1
        confusion[tested] *= (shares / confusion[tested].sum(1))[:, None]
        either = confusion.sum(1) + confusion.sum(0)[:names]
        return {name: float(2 * confusion[name, name] / either[name]) for name in tested.tolist()}

    def _fit(self, labelled: Array) -> tuple[Discriminant, ...]:
        """Fit to the examples' steps that a mask (N,) chooses, and to the unnamed classes."""
        labels = np.r_[np.where(labelled, self.name, -1), self.unnamed]
        used = labels >= 0
        windows = len(np.unique(self.steps[used])) / _STEPS_PER_SAMPLE
        return tuple(
            Discriminant.fit(own.only(used), labels[used], width, windows)
            for width, own in self.features.items()
        )

    def _folds(self) -> list[Array]:
        """Return masks (N,) that hold out each bout once, unless it is its name's only one."""
        fold, dealt = np.full(self.bout.max() + 1, -1), 0
        for name in np.unique(self.name):
            if len(own := np.unique(self.bout[self.name == name])) > 1:
                fold[own] = (dealt + np.arange(len(own))) % _FOLDS
                dealt += len(own)
        return [fold[self.bout] == number for number in range(min(_FOLDS, dealt))]


def _points(features: Features) -> Array:
    octaves = features.energy.shape[1] // features.level.shape[1]
    return np.c_[features.level, features.energy / np.float32(2 * np.sqrt(octaves))]


def _outliers(labelled: Array, part: Array, unlabelled: Array) -> Array:
    """Return (U,): the points further from every example than held-out examples commonly are."""
    among = scipy.spatial.distance.cdist(labelled[::2], labelled[::2])
    among[part[::2, None] == part[::2]] = np.inf
    usual = np.quantile(among.min(1), _OUTLIER_QUANTILE, method="lower")
    return np.asarray(scipy.spatial.distance.cdist(unlabelled, labelled[::2]).min(1) > usual)


def _unnamed(outlying: Array, policy: Array, names: int) -> Array:
    """Number the policies that are mostly unlike the examples, from the largest."""
    counts, sizes = np.bincount(policy, outlying), np.bincount(policy)
    own = np.flatnonzero((counts > _MIN_OUTLIERS * sizes) & (counts >= _MIN_SHARE * len(policy)))
    own = own[np.argsort(-counts[own], kind="stable")][: _MAX_CLASSES - names]
    numbers = np.full(len(sizes), -1)
    numbers[own] = names + np.arange(len(own))
    return np.where(outlying, numbers[policy], -1)
