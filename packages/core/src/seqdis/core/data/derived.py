"""Training on what a model has made of its data, such as the states of a video."""

from collections.abc import Callable

import torch

from seqdis.core.data.batch import Batch
from seqdis.core.data.survey import Survey


class Derived:
    """A `BatchSource` over the result of `derive`, which runs once on each whole stretch.

    Args:
        most_steps: Of more data than this, an even sample is taken.
    """

    streamed = False

    def __init__(self, survey: Survey, derive: Callable[[Batch], Batch], most_steps: int) -> None:
        with torch.no_grad():
            batches = [derive(batch) for batch in survey.stretches(most_steps)]
        self._values = torch.cat([batch.values.flatten(0, 1) for batch in batches])
        self._mask = torch.cat([batch.mask.flatten(0, 1) for batch in batches])
        marks = [batch.marks.flatten() for batch in batches if batch.marks is not None]
        self._marks = torch.cat(marks) if marks else None
        self._lengths = torch.cat([batch.lengths for batch in batches])
        self._starts = self._lengths.cumsum(0) - self._lengths

    def __len__(self) -> int:
        """The steps that were derived, which may be none."""
        return len(self._values)

    def sample(self, size: int, length: int) -> Batch:
        """Draw a stretch by its number of steps, and then a window of it, padded if need be."""
        device = self._lengths.device
        draws = torch.randint(2**62, (2, size), device=device)
        ids = torch.searchsorted(self._starts, draws[0] % len(self._values), right=True) - 1
        lengths = self._lengths[ids]
        first = draws[1] % (lengths - length + 1).clamp(min=1)
        times = first[:, None] + torch.arange(length, device=device)
        inside = times < lengths[:, None]
        rows = self._starts[ids, None] + times.minimum(lengths[:, None] - 1)
        mask = self._mask[rows] & inside.view(size, length, *[1] * (self._mask.ndim - 1))
        return Batch(
            values=self._values[rows].masked_fill(~mask, 0),
            mask=mask,
            lengths=inside.sum(1),
            ids=ids,
            times=times,
            marks=None if self._marks is None else self._marks[rows],
        )
