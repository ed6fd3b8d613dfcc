"""Windows of sequences in model units, and where they come from."""

from typing import Protocol, Self

import torch
from attrs import asdict, evolve, frozen
from torch import Tensor


@frozen(kw_only=True, eq=False)
class Batch:
    """B windows of T steps.

    Attributes:
        values: (B, T, C, H, W) video or (B, T, C) series. Zero where the mask is false.
        mask: True where a value was observed: (B, T, 1, 1, 1) or (B, T, C).
        lengths: (B,) steps of each window before its padding.
        ids: (B,) index of each window's sequence.
        times: (B, T) index of each step within that sequence.
    """

    values: Tensor
    mask: Tensor
    lengths: Tensor
    ids: Tensor
    times: Tensor

    @classmethod
    def of(cls, values: Tensor) -> Self:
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
        )

    @property
    def present(self) -> Tensor:
        """(B, T) true where a step has any observed value."""
        return self.mask.flatten(2).any(2)

    def rows(self, indices: list[int]) -> Self:
        """Keep some of the windows."""
        parts = asdict(self, recurse=False)
        return type(self)(**{name: part[indices] for name, part in parts.items()})

    def steps(self, start: int, stop: int) -> Self:
        """Keep the steps from `start` up to `stop` of every window."""
        values = self.values[:, start:stop]
        return evolve(
            self,
            values=values,
            mask=self.mask[:, start:stop],
            lengths=(self.lengths - start).clamp(0, values.shape[1]),
            times=self.times[:, start:stop],
        )


class BatchSource(Protocol):
    """Random training windows on the training device.

    A source that has to go through the host sets an attribute `streamed` to True.
    """

    def sample(self, size: int, length: int) -> Batch:
        """Draw from torch's generator alone, with no host sync, so a CUDA graph can replay it."""
        ...
