"""A linear classifier that learns from a few bouts, and then from its own surest guesses."""

import warnings
from typing import Self

import numpy as np
import scipy
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.seqvae.refining.tuning import RefineTuning

_TOLERANCE = 1e-3


@frozen(kw_only=True, eq=False)
class Shown:
    """N steps of examples.

    Attributes:
        inputs: (N, D).
        bout: (N,) which example each is from.
        name: (N,) its class.
    """

    inputs: Array
    bout: Array
    name: Array

    def only(self, steps: Array) -> Self:
        return type(self)(inputs=self.inputs[steps], bout=self.bout[steps], name=self.name[steps])

    @property
    def weights(self) -> Array:
        """(N,) equal in all for each name, and 1 for a bout on average.

        A bout's steps repeat each other, so it counts by the root of their number.
        """
        weights = np.bincount(self.bout)[self.bout] ** -0.5
        weights /= np.bincount(self.name, weights)[self.name]
        return weights * len(np.unique(self.bout)) / weights.sum()

    def folds(self, count: int) -> list[Array]:
        """Return masks (N,) that hold out each bout once, unless it is its name's only one."""
        fold, dealt = np.full(self.bout.max() + 1, -1), 0
        for name in np.unique(self.name):
            if len(own := np.unique(self.bout[self.name == name])) > 1:
                fold[own] = (dealt + np.arange(len(own))) % count
                dealt += len(own)
        return [fold[self.bout] == number for number in range(min(count, dealt))]


@frozen(kw_only=True, eq=False)
class Classifier:
    """Softmax regression, with `weights` (D, classes)."""

    weights: Array
    bias: Array

    @classmethod
    def fitted(cls, inputs: Array, classes: Array, weights: Array, freedom: float) -> Self:
        """Every class from 0 to the last must occur."""
        if not classes.any():
            return cls(weights=np.zeros_like(inputs[:1].T), bias=np.zeros(1, np.float32))
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=freedom, tol=_TOLERANCE)
        # It warns if it stops a little short of the optimum, which does no harm here.
        with warnings.catch_warnings(action="ignore"):
            model.fit(inputs, classes, weights)
        both = np.c_[model.coef_, model.intercept_].T.astype(np.float32)
        both = np.c_[np.zeros_like(both), both] if both.shape[1] == 1 else both
        return cls(weights=both[:-1], bias=both[-1])

    @staticmethod
    def taught(shown: Shown, unlabelled: Array, novel: Array, tuning: RefineTuning) -> "Classifier":
        """Learn the names, and a last class from the `novel` ones among the unlabelled inputs."""
        names, own = int(shown.name.max()) + 1, shown.weights
        each = own.sum() / names

        def fit(guess: Array) -> "Classifier":
            used = guess >= 0
            # The unnamed have no examples to add to their weight.
            weights = each * (1 + novel[used]) / np.bincount(guess[used])[guess[used]]
            inputs, classes = np.r_[shown.inputs, unlabelled[used]], np.r_[shown.name, guess[used]]
            return Classifier.fitted(inputs, classes, np.r_[own, weights], tuning.freedom)

        classifier = fit(np.where(novel, names, -1))
        for _ in range(tuning.rounds):
            guess = np.where(novel, names, _surest(classifier(unlabelled), tuning.surest))
            guess[(guess == names) & ~novel] = -1
            classifier = fit(guess)
        return classifier

    def __call__(self, inputs: Array) -> Array:
        """Return the probabilities (N, classes)."""
        return scipy.special.softmax(inputs @ self.weights + self.bias, 1)


def _surest(probability: Array, share: float) -> Array:
    """Return the likeliest class, or −1 outside the surest share of each class."""
    guess, sureness = probability.argmax(1), probability.max(1)
    for one in np.unique(guess):
        own = guess == one
        guess[own & (sureness < np.quantile(sureness[own], 1 - share))] = -1
    return guess
