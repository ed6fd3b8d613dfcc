"""Discovery as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from seqdis.core import DataDescription, WholeSequences
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.inference.segments import segment
from seqdis.core.refining.request import MAX_POLICIES
from seqdis.seqvae.policies.features.channels import Channels
from seqdis.seqvae.policies.finder import PolicyFinder


class Segmenter(ClusterMixin, BaseEstimator):
    """Finds the policies of series, with no labels. It writes nothing, and needs no torch.

    `X` is one array (T, C) or (T,), or a list of such recordings. NaN is a missing value. Results
    have a row for each step, and are a list where `X` is one.

    Args:
        policies: K, or None to choose it.
        duration: The mean steps of a bout to aim for.
        level: Which of `levels_` labels the steps. It may be changed after `fit`.
        random_state: Has no effect, for nothing in the fit is random.

    Attributes:
        levels_: Up to five segmentations, the default first.
        n_features_in_: C.
    """

    def __init__(
        self,
        policies: int | None = None,
        *,
        duration: float | None = None,
        level: int = 0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.policies = policies
        self.duration = duration
        self.level = level
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """`y` is ignored."""
        if self.policies is not None and self.policies not in range(1, MAX_POLICIES + 1):
            raise ValueError(f"policies must be from 1 to {MAX_POLICIES}, not {self.policies}.")
        if self.duration is not None and not self.duration >= 2:
            raise ValueError(f"duration must be 2 steps or more, not {self.duration}.")
        sequences = _joined(X)
        data, policies = DataDescription.of(sequences), self.policies and int(self.policies)
        finder = PolicyFinder(Channels(data), data, policies=policies, duration=self.duration)
        finder.discover(WholeSequences(Part.of(sequences), data))
        self.finder_, self.levels_, self.n_features_in_ = finder, finder.levels, data.shape[0]
        return self

    def fit_predict(self, X: Any, y: object = None) -> Array | list[Array]:
        """Fit, and return `predict(X)`."""
        return self.fit(X).predict(X)

    def predict(self, X: Any) -> Array | list[Array]:
        """Return the likeliest path of policies, (T,)."""
        return self._label(X, "policy")

    def predict_proba(self, X: Any) -> Array | list[Array]:
        """Return (T, K). All policies are equally probable at a step that is novel or missing."""
        return self._label(X, "probability")

    def novelty(self, X: Any) -> Array | list[Array]:
        """Return (T,): how unlike the training data each step is. Above 1 it is novel."""
        return self._label(X, "novelty")

    def _label(self, X: Any, column: str) -> Array | list[Array]:
        check_is_fitted(self)
        given, finder = _joined(X), self.finder_
        if (channels := given.values.shape[1]) != self.n_features_in_:
            raise ValueError(
                f"X has {channels} features, but Segmenter is expecting "
                f"{self.n_features_in_} features as input."
            )
        if self.level not in range(len(self.levels_)):
            raise ValueError(f"level must be below {len(self.levels_)}, not {self.level}.")
        found = segment(finder, given, finder.description, (), with_styles=False, level=self.level)
        result = np.array(getattr(found, column))
        return np.split(result, given.starts[1:]) if _are_several(X) else result


def _are_several(X: Any) -> bool:
    """A list of lists of numbers is one recording, as everywhere in scikit-learn."""
    arrays = isinstance(X, Sequence) and len(X) > 0 and bool(getattr(X[0], "shape", ()))
    return arrays or getattr(X, "ndim", 0) == 3


def _joined(X: Any) -> Sequences:
    recordings = [np.asarray(one, float) for one in (X if _are_several(X) else [X])]
    recordings = [one[:, None] if one.ndim == 1 else one for one in recordings]
    if not all(one.ndim == 2 and one.size for one in recordings):
        raise ValueError("X must be an array (T, C) or (T,) with steps in it, or a list of them.")
    if len({one.shape[1] for one in recordings}) > 1:
        raise ValueError("All recordings in X must have the same channels.")
    values = np.concatenate(recordings)
    values, lengths = np.where(np.isfinite(values), values, np.nan), [*map(len, recordings)]
    return Sequences(values=values, lengths=np.array(lengths), ids=np.arange(len(lengths)))
