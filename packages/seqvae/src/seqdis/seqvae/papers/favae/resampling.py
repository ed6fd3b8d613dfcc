"""Resampling sequences of any length, with gaps, to a model's length, and statistics of those."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import torch
from attrs import frozen
from torch import Tensor
from torch.nn.functional import interpolate

from seqdis.core import Batch, BatchSource, DataDescription
from seqdis.core.compute.devices import widest
from seqdis.core.reducer import batch_sum

_FEW_RECORDINGS = 10
_MAX_FRAMES = 16
# By kind of data: the longest sequence that is modelled whole, and the window of a longer one.
_LONGEST = {"series": 10_000, "video": 150}
_WINDOW = {"series": 64, "video": 16}
_MAX_SPANS = 1024
_MAX_VALUES = 2**26
# So many draws for each span wanted miss about one span in 3,000.
_DRAWS_PER_SPAN = 8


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
class Resampler:
    """Brings sequences, or windows of them, to one length.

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
            length=min(span, _MAX_FRAMES) if kind == "video" else span,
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


def distinct_spans(
    source: BatchSource, resampler: Resampler, values_in_step: int
) -> Iterator[Batch]:
    """Yield different training spans, once each: all, or some hundreds of them."""
    values_in_span = resampler.span * values_in_step
    wanted = min(resampler.population, _MAX_SPANS, max(128, _MAX_VALUES // values_in_span))
    size = max(1, min(256, 2**20 // values_in_span))
    seen: set[tuple[float, ...]] = set()
    for _ in range(0, _DRAWS_PER_SPAN * wanted, size):
        batch = source.sample(size, resampler.span)
        # A stream reuses its ids, so the content counts too.
        marks = batch.ids, batch.times[:, 0], batch.values.flatten(1).sum(1)
        rows = {key: row for row, key in enumerate(zip(*(m.tolist() for m in marks), strict=True))}
        fresh = [row for key, row in rows.items() if key not in seen]
        seen.update(rows)
        if fresh:
            yield batch.rows(fresh)
        if len(seen) >= wanted:
            return


def stacked_on_cpu(spans: Iterable[Resampled]) -> tuple[Tensor, Tensor]:
    """Join series, and how far each value was observed, on the CPU."""
    pairs = [
        torch.stack([each.values, each.masked(torch.ones_like(each.values))]) for each in spans
    ]
    values, observed = torch.cat(pairs, 1).cpu()
    return values, observed


def mean_and_variance(spans: Iterator[Resampled]) -> tuple[Tensor, Tensor]:
    """Return the mean span, and the mean of the summed squared distances from it."""
    count = 0
    sums: list[Tensor] = []
    for span in spans:
        values = widest(span.values)
        moments = [span.masked(values**power).sum(0) for power in range(3)]
        sums = [old + new for old, new in zip(sums, moments, strict=True)] if sums else moments
        count += len(values)
    weight, first, second = (batch_sum(part[None]) for part in sums)
    count = int(batch_sum(weight.new_tensor([count])))
    mean = first / weight.clamp(min=1e-9)
    return mean.float(), ((second - mean * first).sum() / count).float()
