"""Sequences as the user gave them: their own layout, type and units."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from attrs import evolve, frozen
from numpy.typing import ArrayLike, DTypeLike, NDArray

from seqdis.core.errors import InputError

Array = NDArray[Any]
DataKind = Literal["video", "series"]

MAX_FRAME_PIXELS = 256 * 256
_LAYOUTS = "(N, T, C) series, (N, T, H, W) grey video or (N, T, H, W, 3) colour video"


@frozen(kw_only=True, eq=False)
class Sequences:
    """N sequences of any lengths, stored end to end. S is the number of steps in all.

    Attributes:
        values: (S, C) series, (S, H, W) grey or (S, H, W, 3) colour video. NaN is missing.
        lengths: (N,) steps in each sequence.
        ids: (N,) the user's name for each sequence.
        times: (S,) the user's time for each step. None counts from 0.
        labels: (N,) or (N, F), for scoring and naming only.
        label_names: One name for each of the F label columns, if they have names.
        class_names: What the labels 0, 1, … are called, if they have names.
        channels: One name for each channel of a series, if they have names.
    """

    values: Array
    lengths: Array
    ids: Array
    times: Array | None = None
    labels: Array | None = None
    label_names: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()

    @classmethod
    def from_array(
        cls, x: ArrayLike, labels: ArrayLike | None = None, *, origin: str = "The array"
    ) -> Self:
        """Check and wrap N equally long sequences. `origin` is named in a refusal."""
        array = np.asarray(x)
        check_layout(array.shape, origin)
        _check_values(array, origin)
        count, length = array.shape[:2]
        if labels is not None:
            labels = np.asarray(labels)
            if labels.ndim not in (1, 2) or len(labels) != count or not labels.size:
                raise InputError(
                    f"{origin}: labels has shape {labels.shape}, "
                    f"but {count} sequences need ({count},) or ({count}, F)."
                )
        native = array.astype(array.dtype.newbyteorder("="), copy=False)
        return cls(
            values=native.reshape(count * length, *array.shape[2:]),
            lengths=np.full(count, length),
            ids=np.arange(count),
            labels=labels,
        )

    @property
    def kind(self) -> DataKind:
        return "series" if self.values.ndim == 2 else "video"

    @property
    def starts(self) -> Array:
        """(N,) the row of `values` at which each sequence begins."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def positions(self) -> Array:
        """(S,) the index of each step within its sequence."""
        return np.arange(len(self.values)) - np.repeat(self.starts, self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """Stack equally long sequences as (N, T, ...)."""
        if np.ptp(self.lengths):
            raise InputError(
                f"Sequences of {self.lengths.min()} to {self.lengths.max()} steps "
                "do not fit one array."
            )
        stacked = self.values.reshape(len(self), -1, *self.values.shape[1:])
        return np.array(stacked, dtype=dtype, copy=copy)

    def arrays(self) -> list[Array]:
        """Return each sequence as (T, ...), without copying."""
        return np.split(self.values, self.starts[1:])

    def select(self, indices: Sequence[int] | Array, steps: slice = slice(None)) -> Self:
        """Copy the sequences at `indices`, and of each only the given steps."""
        chosen = np.asarray(indices, dtype=int)
        spans = zip(self.starts[chosen], self.lengths[chosen], strict=True)
        rows = [np.arange(start, start + length)[steps] for start, length in spans]
        joined = np.concatenate([np.empty(0, int), *rows])
        return evolve(
            self,
            values=self.values[joined],
            lengths=np.array([len(part) for part in rows], dtype=int),
            ids=self.ids[chosen],
            times=None if self.times is None else self.times[joined],
            labels=None if self.labels is None else self.labels[chosen],
        )

    def arrays_by_name(self) -> dict[str, Array]:
        """Return the entries of an `.npz` file."""
        return {"x": np.asarray(self), **({} if self.labels is None else {"labels": self.labels})}

    def columns(self) -> dict[str, Array]:
        """Return a series as a table with one row for each step."""
        if self.kind == "video":
            raise InputError("video does not fit a table. Use .npz, .gif, .mp4 or .png.")
        names = self.channels or [f"x_{index}" for index in range(self.values.shape[1])]
        table = {
            "sequence": self.ids.repeat(self.lengths),
            "time": self.positions if self.times is None else self.times,
            **dict(zip(names, self.values.T, strict=True)),
        }
        if self.labels is not None:
            labels = self.labels.reshape(len(self), -1).repeat(self.lengths, axis=0).T
            numbered = [f"label_{index}" for index in range(len(labels))]
            table |= zip(["label"] if len(labels) == 1 else numbered, labels, strict=True)
        return table

    def digests(self) -> list[str]:
        """Hash each sequence's values, so that equal sequences can be recognised."""
        return [hashlib.sha256(part.tobytes()).hexdigest() for part in self.arrays()]


def check_layout(shape: tuple[int, ...], origin: str) -> None:
    """Refuse a shape that is not N sequences of a known layout and a supported size."""
    if len(shape) not in (3, 4, 5):
        raise InputError(f"{origin}: x has shape {shape}, but must be {_LAYOUTS}.")
    if len(shape) == 5 and shape[-1] not in (1, 3):
        hint = " Move the channels last." if shape[2] in (1, 3) else ""
        raise InputError(f"{origin}: x has shape {shape}, but must be {_LAYOUTS}.{hint}")
    if 0 in shape:
        raise InputError(f"{origin}: x is empty, with shape {shape}.")
    if len(shape) > 3 and shape[2] * shape[3] > MAX_FRAME_PIXELS:
        raise InputError(
            f"{origin}: frames of {shape[2]}×{shape[3]} are past the limit of "
            f"{MAX_FRAME_PIXELS:,} pixels (256×256). Shrink them; 64×64 trains well on a CPU."
        )


def _check_values(x: Array, origin: str) -> None:
    if x.dtype.kind not in "buif":
        raise InputError(f"{origin}: x holds {x.dtype}, but must hold real numbers.")
    if x.dtype.kind == "f":
        for index, sequence in enumerate(x):
            if not (finite := np.isfinite(sequence)).all():
                step = np.argwhere(~finite)[0, 0]
                raise InputError(f"{origin}: sequence {index}, step {step} holds NaN or infinity.")
    if x.ndim > 3 and x.dtype != np.uint8:
        low, high = float(x.min()), float(x.max())
        # Resampling leaves float video a rounding error outside its range.
        if low < -1e-3 or high > 1 + 1e-3:
            raise InputError(
                f"{origin}: video must be uint8 or floats in [0, 1], but x is {x.dtype} "
                f"from {low:g} to {high:g}. Rescale it, or convert it to uint8."
            )
