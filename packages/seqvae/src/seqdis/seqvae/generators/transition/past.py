"""Lag features of the last few states, and a moving average of their absolute changes."""

from typing import Self

import torch
from attrs import asdict, frozen
from torch import Tensor
from torch.nn.functional import pad

LAGS = 12
# In the moving average, each earlier step counts by this factor less, and the typical change
# counts by this weight.
_FORGETTING, _PRIOR_WEIGHT = 0.8, 1e-3
# As a share of the typical change.
_MIN_VOLATILITY = 0.05


@frozen(kw_only=True, eq=False)
class Past:
    """Each step with the `LAGS` before it.

    Attributes:
        level: (B, T, D) the latest value that was seen, or 0.
        offsets: (B, T, D, LAGS) how far each earlier level lies from it, the latest last. Before
            the first value that was seen, the level is taken to be that value.
        seen: (B, T, D) whether the step's own value was seen.
        changes: (B, T, D) the sizes of all changes so far, summed with fading weights.
        count: (B, T, D) the sum of those weights.
        volatility: (B, T, D) the mean size of the recent changes.
    """

    level: Tensor
    offsets: Tensor
    seen: Tensor
    changes: Tensor
    count: Tensor
    volatility: Tensor

    @classmethod
    def of(cls, states: Tensor) -> Self:
        """Read states (B, T, D), in which NaN is missing. The typical change is 1."""
        seen, steps = ~states.isnan(), torch.arange(states.shape[1], device=states.device)
        first = seen.int().argmax(1, keepdim=True)
        latest = (steps[:, None] * seen).cummax(1).values.maximum(first)
        level = states.gather(1, latest).nan_to_num()
        earlier = torch.cat([level[:, :1].expand(-1, LAGS, -1), level[:, :-1]], 1)
        offsets = earlier.unfold(1, LAGS, 1) - level[..., None]
        counted = pad((seen[:, 1:] & seen[:, :-1]).float(), (0, 0, 1, 0))
        fading = (_FORGETTING ** (steps[:, None] - steps).abs()).tril()
        changes, count = fading @ (offsets[..., -1].abs() * counted), fading @ counted
        volatility = _volatility(changes, count)
        return cls(
            level=level,
            offsets=offsets,
            seen=seen,
            changes=changes,
            count=count,
            volatility=volatility,
        )

    def then(self, state: Tensor) -> Self:
        """Given the past of a single step, return that of the next, whose state is (B, 1, D)."""
        seen = ~state.isnan()
        level = state.where(seen, self.level)
        back, counted = self.level - level, self.seen & seen
        changes = _FORGETTING * self.changes + back.abs() * counted
        count = _FORGETTING * self.count + counted
        return type(self)(
            level=level,
            offsets=pad(self.offsets[..., 1:], (0, 1)) + back[..., None],
            seen=seen,
            changes=changes,
            count=count,
            volatility=_volatility(changes, count),
        )

    def steps(self, which: slice | Tensor) -> Self:
        return type(self)(**{name: one[:, which] for name, one in asdict(self).items()})

    def first_dimensions(self, count: int) -> Self:
        return type(self)(**{name: one[:, :, :count] for name, one in asdict(self).items()})


def asinh(x: Tensor) -> Tensor:
    """On a CPU this is ten times faster than torch's own."""
    return (x.abs() + (x.square() + 1).sqrt()).log().copysign(x)


def _volatility(changes: Tensor, count: Tensor) -> Tensor:
    return (changes + _PRIOR_WEIGHT) / (count + _PRIOR_WEIGHT) + _MIN_VOLATILITY
