"""Bringing sequences of any length, with gaps, to the one length that a model has."""

from typing import Any, NamedTuple, Self

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import interpolate

from seqdis.core import Batch, DataDescription
from seqdis.core.compute.devices import widest

_FEW_RECORDINGS = 10
_MOST_FRAMES = 16
# By kind of data: the longest sequence that is modelled whole, and the window of a longer one.
_LONGEST = {"series": 10_000, "video": 150}
_WINDOW = {"series": 64, "video": 16}


class Resampled(NamedTuple):
    """Values (B, L, ...), and how far each was observed, from 0 to 1. None is all of them."""

    values: Tensor
    observed: Tensor | None

    def select(self, index: Any) -> "Resampled":
        """Index both tensors alike."""
        return Resampled(
            self.values[index], None if self.observed is None else self.observed[index]
        )

    def masked(self, costs: Tensor) -> Tensor:
        return costs if self.observed is None else costs * self.observed


@frozen(kw_only=True)
class Timeline:
    """How a model sees time.

    Attributes:
        span: Steps that training takes from a sequence.
        length: Steps that they are resampled to.
        window: `span`, if that is only part of a recording. None if sequences are whole.
        population: About how many different spans there are to train on.
    """

    span: int
    length: int
    window: int | None
    population: int

    @classmethod
    def of(cls, description: DataDescription, window: int | None) -> Self:
        """Take sequences whole, unless they are very long, or long and too few to compare."""
        kind, longest = description.kind, description.length
        few = description.sequences < _FEW_RECORDINGS and longest >= 2 * _WINDOW[kind]
        if window is None and (few or longest > _LONGEST[kind]):
            window = _WINDOW[kind]
        span = min(window or longest, longest)
        windows = max(description.steps - description.sequences * (span - 1), longest - span + 1)
        return cls(
            span=span,
            length=min(span, _MOST_FRAMES) if kind == "video" else span,
            window=span if span < longest else None,
            population=max(description.sequences, windows)
            if span < longest
            else description.sequences,
        )

    def steps_of(self, log_lengths: Tensor) -> Tensor:
        """Round decoded lengths, and bound them."""
        return log_lengths.exp().clamp(1, 2 * self.span).round().long()

    def resample(self, batch: Batch) -> Resampled:
        """Stretch each sequence from its first step to its last. Padding is never read."""
        if batch.complete and batch.values.shape[1] == self.length:
            return Resampled(batch.values, None)
        steps = torch.arange(self.length, device=batch.lengths.device)
        times = widest(steps * (batch.lengths[:, None] - 1)) / max(self.length - 1, 1)
        if batch.values.ndim == 3:
            return _interpolate(batch, times[..., None].expand(-1, -1, batch.values.shape[2]))
        nearest = torch.arange(len(times), device=times.device)[:, None], times.round().long()
        return Resampled(batch.values[nearest], batch.mask[nearest].float())


def stretch(steps: Tensor, length: int) -> Tensor:
    """Resample (B, L, C) linearly to (B, length, C)."""
    if steps.shape[1] == length:
        return steps
    return interpolate(steps.mT, length, mode="linear", align_corners=True).mT


def _interpolate(batch: Batch, times: Tensor) -> Resampled:
    """Draw a line between the nearest observed values of each channel, and hold it at the ends."""
    count = batch.values.shape[1]
    steps = torch.arange(count, device=times.device)[:, None]
    floor, ceiling = times.floor().long(), times.ceil().long()
    before = steps.where(batch.mask, -1).cummax(1).values.gather(1, floor)
    after = steps.where(batch.mask, count).flip(1).cummin(1).values.flip(1).gather(1, ceiling)
    before, after = before.where(before >= 0, after), after.where(after < count, before)
    share = ((times - before) / (after - before).clamp(min=1)).clamp(0, 1).float()
    low, high = (batch.values.gather(1, end.clamp(0, count - 1)) for end in (before, after))
    seen = batch.mask.float()
    observed = seen.gather(1, floor).lerp(seen.gather(1, ceiling), times.frac().float())
    return Resampled(low.lerp(high, share), observed)
