"""A look over the training data, for what is measured before and after training."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from seqdis.core import Batch, BatchSource
from seqdis.core.compute.devices import widest
from seqdis.core.reducer import batch_sum
from seqdis.seqvae.papers.favae.timeline import Resampled, Timeline

_MOST_SPANS = 1024
_MOST_VALUES = 2**26
# So many draws for each span wanted miss about one span in 3,000.
_DRAWS_FOR_EACH = 8


def distinct_spans(source: BatchSource, timeline: Timeline, values_in_step: int) -> Iterator[Batch]:
    """Yield different training spans, once each: all, or some hundreds of them."""
    values_in_span = timeline.span * values_in_step
    wanted = min(timeline.population, _MOST_SPANS, max(128, _MOST_VALUES // values_in_span))
    size = max(1, min(256, 2**20 // values_in_span))
    seen: set[tuple[float, ...]] = set()
    for _ in range(0, _DRAWS_FOR_EACH * wanted, size):
        batch = source.sample(size, timeline.span)
        # A stream reuses its ids, so the content counts too.
        marks = batch.ids, batch.times[:, 0], batch.values.flatten(1).sum(1)
        rows = {key: row for row, key in enumerate(zip(*(m.tolist() for m in marks), strict=True))}
        fresh = [row for key, row in rows.items() if key not in seen]
        seen.update(rows)
        if fresh:
            yield batch.rows(fresh)
        if len(seen) >= wanted:
            return


def on_host(spans: Iterable[Resampled]) -> tuple[Tensor, Tensor]:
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
