"""What a model offers for changing its policies."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array
from seqdis.core.data.stretches import Stretches


@frozen(kw_only=True, eq=False)
class Steps:
    """The S steps of M unbroken stretches, end to end.

    Attributes:
        features: (S, F), in which NaN is missing.
        lengths: (M,).
        recordings: (M,) the sequence of each stretch.
        learnable: (S,) false where the run is scored, so that no policy may be sought there.
    """

    features: Array
    lengths: Array
    recordings: Array
    learnable: Array

    @property
    def seen(self) -> Array:
        """(S,) whether a step has any feature."""
        return np.asarray(~np.isnan(self.features).all(1))


@frozen(kw_only=True, eq=False)
class Change:
    """How K policies became others.

    Attributes:
        kept: (K,) the new number of each policy whose steps all stay together, or −1.
        warnings: Signs that the new policies should not be trusted.
    """

    kept: Array
    warnings: tuple[str, ...] = ()


@frozen(kw_only=True, eq=False)
class Teaching:
    """What came of examples. Their N names are now the first N policies.

    Attributes:
        expected: By name, its F1 on examples that were held out. One bout gives none.
        proposals: (P, 3) the bouts most worth marking: first step, stop, and name or −1.
    """

    expected: Mapping[int, float]
    proposals: Array


class PolicyEditor(Protocol):
    """Changes a model's policies in place, one edit upon another."""

    @property
    def labels(self) -> Array:
        """(S,) the present policy of each step."""
        ...

    def merge(self, groups: Sequence[Sequence[int]]) -> Change:
        """Join each group at its lowest number, and close the gaps."""
        ...

    def split(self, policy: int) -> Change:
        """Split a policy in two. The smaller part becomes the last policy."""
        ...

    def rediscover(self, count: int, fixed: Sequence[int]) -> Change:
        """Find `count` policies, among which the `fixed` ones stay as they are."""
        ...

    def adopt(self, level: int) -> Change:
        """Take the policies of one of the model's levels."""
        ...

    def teach(self, bouts: Array, names: Array, proposals: int) -> Teaching:
        """Learn from the example (S,) that each step is in, or −1, and the name (B,) of each."""
        ...


@runtime_checkable
class Refinable(Protocol):
    """The part of a model that finds policies, if they can be changed afterwards."""

    @property
    def policies(self) -> int: ...

    @property
    def max_fitted_steps(self) -> int:
        """How many steps it looks at, at most."""
        ...

    def step_features(self, batch: Stretches) -> Array:
        """Return (S, F) for all steps but the padding."""
        ...

    def editor(self, steps: Steps) -> PolicyEditor: ...
