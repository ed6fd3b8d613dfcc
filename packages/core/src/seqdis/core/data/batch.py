"""Windows of sequences in model units, and where they come from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Protocol, Self

import numpy as np
from attrs import asdict, evolve, frozen

from seqdis.core.compute.deferred import torch
from seqdis.core.data.stretches import Stretches


@frozen(kw_only=True, eq=False)
class Batch:
    """B windows of T steps.

    Attributes:
        values: (B, T, C, H, W) video or (B, T, C) series. Zero where the mask is false.
        mask: True where a value was observed: (B, T, 1, 1, 1) or (B, T, C).
        lengths: (B,) steps of each window before its padding.
        ids: (B,) index of each window's sequence.
        times: (B, T) index of each step within that sequence.
        labels: (B,) the class of each window, only for a model that `reads_labels`.
        marks: (B, T) what the stage's `mark` says of each step, if it has one.
        surroundings: (B, T, R) of poses, how the body stands to its partner and to the walls.
            NaN where that is not known.
        complete: True if it is known, without a look at the mask, that nothing is missing.
    """

    values: torch.Tensor
    mask: torch.Tensor
    lengths: torch.Tensor
    ids: torch.Tensor
    times: torch.Tensor
    labels: torch.Tensor | None = None
    marks: torch.Tensor | None = None
    surroundings: torch.Tensor | None = None
    complete: bool = False

    @classmethod
    def of(cls, values: torch.Tensor) -> Self:
        """Wrap whole sequences in which nothing is missing."""
        size, length = values.shape[:2]
        device = values.device
        step_shape = values.shape[2:] if values.ndim == 3 else (1, 1, 1)
        return cls(
            values=values,
            mask=torch.ones(size, length, *step_shape, dtype=torch.bool, device=device),
            lengths=torch.full((size,), length, device=device),
            ids=torch.arange(size, device=device),
            times=torch.arange(length, device=device).expand(size, length),
            complete=True,
        )

    @classmethod
    def from_stretches(cls, stretches: Stretches, device: torch.device | str) -> Self:
        """Put unpadded stretches on a device."""
        values, around = torch.as_tensor(stretches.values, device=device), stretches.surroundings
        batch = cls.of(values / 255 if values.dtype == torch.uint8 else values)
        if values.ndim == 3 and np.isnan(stretches.values).any():
            mask = ~values.isnan()
            batch = evolve(batch, values=values.masked_fill(~mask, 0), mask=mask, complete=False)
        return evolve(
            batch,
            ids=torch.as_tensor(stretches.ids, device=device),
            times=batch.times + torch.as_tensor(stretches.first[:, None], device=device),
            surroundings=None if around is None else torch.as_tensor(around, device=device),
        )

    def to_stretches(self) -> Stretches:
        around = self.surroundings
        return Stretches(
            values=self.values.float().where(self.mask, torch.nan).numpy(force=True),
            lengths=self.lengths.numpy(force=True),
            ids=self.ids.numpy(force=True),
            first=self.times[:, 0].numpy(force=True),
            surroundings=None if around is None else around.numpy(force=True),
        )

    @property
    def present(self) -> torch.Tensor:
        """(B, T) true where a step has any observed value."""
        return self.mask.flatten(2).any(2)

    def rows(self, indices: list[int]) -> Self:
        """Keep some of the windows."""
        return self.with_tensors([tensor[indices] for tensor in self.tensors().values()])

    def tensors(self) -> dict[str, torch.Tensor]:
        return asdict(self, recurse=False, filter=lambda _, value: isinstance(value, torch.Tensor))

    def with_tensors(self, tensors: Iterable[torch.Tensor]) -> Self:
        """Replace the tensors, given in the order of `tensors()`."""
        changes: dict[str, Any] = dict(zip(self.tensors(), tensors, strict=True))
        return evolve(self, **changes)

    def steps(self, start: int, stop: int) -> Self:
        """Keep the steps from `start` up to `stop` of every window."""
        values, around = self.values[:, start:stop], self.surroundings
        return evolve(
            self,
            values=values,
            mask=self.mask[:, start:stop],
            lengths=(self.lengths - start).clamp(0, values.shape[1]),
            times=self.times[:, start:stop],
            marks=None if self.marks is None else self.marks[:, start:stop],
            surroundings=None if around is None else around[:, start:stop],
        )


class BatchSource(Protocol):
    """Random training windows on the training device.

    A source that has to go through the host sets an attribute `streamed` to True. One whose
    data is finite offers `sample_share`, which is `sample` from this rank's windows alone.
    """

    def sample(self, size: int, length: int) -> Batch:
        """Draw from torch's generator alone, with no host sync, so a CUDA graph can replay it."""
        ...


class Unlabelled:
    """A source whose batches have lost their labels."""

    def __init__(self, source: BatchSource) -> None:
        self._source = source
        self.streamed = getattr(source, "streamed", False)

    def sample(self, size: int, length: int) -> Batch:
        return evolve(self._source.sample(size, length), labels=None)

    def sample_share(self, size: int, length: int) -> Batch:
        return evolve(sample_share(self._source, size, length), labels=None)


def sample_share(source: BatchSource, size: int, length: int) -> Batch:
    """Draw this rank's part of a batch."""
    return getattr(source, "sample_share", source.sample)(size, length)
