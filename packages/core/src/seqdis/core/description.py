"""What a model needs to know of its data, and the way between user units and model units."""

from typing import Self

import numpy as np
import torch
from attrs import frozen
from torch import Tensor

from seqdis.core.errors import InputError
from seqdis.core.sequences import Array, DataKind, Sequences


@frozen(kw_only=True)
class DataDescription:
    """Facts of the training split. Models see video in [0, 1] and series standardised.

    Attributes:
        shape: One step as a model sees it: (C, H, W) for video, (C,) for a series.
        length: Steps in the longest sequence.
        sequences: How many sequences there are to train on.
        steps: How many steps they have in all.
        rate: Steps per second, if it is known.
        wraps: Whether what leaves a frame at one edge comes back at the other.
        channels: The names of a series' channels, if it has names.
        offset: A series' mean, by channel.
        scale: A series' deviation, by channel.
    """

    kind: DataKind
    shape: tuple[int, ...]
    length: int
    sequences: int
    steps: int = 0
    rate: float | None = None
    wraps: bool = False
    channels: tuple[str, ...] = ()
    offset: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    @classmethod
    def of(cls, train: Sequences, *, wraps: bool = False) -> Self:
        """Measure the training split."""
        offset = scale = np.empty(0)
        if train.kind == "series":
            offset = np.nanmean(train.values, axis=0, dtype=np.float64)
            scale = np.nanstd(train.values, axis=0, dtype=np.float64)
        return cls(
            kind=train.kind,
            shape=_step_shape(train),
            length=int(train.lengths.max()),
            sequences=len(train),
            steps=len(train.values),
            rate=train.rate,
            wraps=wraps,
            channels=train.channels,
            offset=tuple(offset.tolist()),
            scale=tuple(np.where(scale > 0, scale, 1.0).tolist()),
        )

    def check(self, sequences: Sequences, origin: str) -> None:
        """Refuse new data that is not laid out like the training data."""
        if (shape := _step_shape(sequences)) != self.shape:
            raise InputError(
                f"{origin} holds {_in_words(shape)}, "
                f"but the run was trained on {_in_words(self.shape)}."
            )

    def store(self, values: Array) -> Tensor:
        """Convert steps (S, ...) to (S, *shape), in the form kept on the training device.

        Video stays uint8 if it came so, at a quarter of the memory.
        """
        if self.kind == "series":
            return torch.from_numpy(((values - self.offset) / self.scale).astype(np.float32))
        kept = np.require(values, np.uint8 if values.dtype == np.uint8 else np.float32, ["C", "W"])
        channels, height, width = self.shape
        return torch.from_numpy(kept).reshape(-1, height, width, channels).movedim(-1, 1)

    def restore(self, steps: Tensor, like: Array) -> Array:
        """Convert model steps (S, *shape) to the layout, type and units of the steps `like`."""
        if self.kind == "series":
            values = steps.double().numpy(force=True) * self.scale + self.offset
        else:
            values = steps.float().movedim(1, -1).numpy(force=True).reshape(-1, *like.shape[1:])
            values = values * 255 if like.dtype == np.uint8 else values
        if like.dtype.kind in "iu":
            limits = np.iinfo(like.dtype)
            values = values.clip(limits.min, limits.max)
        return (values if like.dtype.kind == "f" else values.round()).astype(like.dtype)


def _step_shape(sequences: Sequences) -> tuple[int, ...]:
    step = sequences.values.shape[1:]
    if sequences.kind == "series":
        return step
    return (step[2] if len(step) == 3 else 1, *step[:2])


def _in_words(shape: tuple[int, ...]) -> str:
    if len(shape) == 1:
        return f"series of {shape[0]} channels"
    return f"{shape[1]}×{shape[2]} {'grey' if shape[0] == 1 else 'colour'} video"
