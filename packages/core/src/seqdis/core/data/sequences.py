"""Sequences as the user gave them: their own layout, type and units."""

import hashlib
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from attrs import evolve, frozen
from numpy.typing import ArrayLike, DTypeLike, NDArray

from seqdis.core.data.on_disk import blocks, concatenated, gathered, read_rows, spans
from seqdis.core.errors import InputError

Array = NDArray[Any]
DataKind = Literal["video", "series"]

MAX_FRAME_PIXELS = 256 * 256
_BY_STEP = ("times", "step_labels", "gaps", "covers", "own_rows", "anchors", "others", "unsure")
_BY_SEQUENCE = ("ids", "labels", "groups", "files")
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
        step_labels: (S,) text, where labels change within a sequence. "" is no label.
        label_names: One name for each of the F label columns, if they have names.
        class_names: What the labels 0, 1, … are called, if they have names.
        channels: One name for each channel of a series, if they have names.
        rate: Steps per second, if it is known.
        gaps: (S,) true at a step that follows a long pause. No window spans one.
        covers: (S,) of resampled data, how many of the file's frames or rows each step stands
            for. Of video, they run from the frame in `times` on. 0 is a step that was added.
        own_times: (R,) of a resampled table, the times of all its rows.
        own_rows: (S,) the first of those that each step stands for.
        groups: (N,) text. Sequences of one group stay on one side of a split.
        files: (N,) the file that each sequence is from, if it is from a table.
        body_parts: Set if the channels are the x and y, or x, y and z, of these parts in turn.
        anchors: (S, 4) of poses, the body's centre x and y, heading and length in the user's units.
            Poses with a z have a fifth column, the z of the floor.
        others: (S, M, 4, 3) with partners, the centre, front, back and velocity of each other
            animal of the recording, in the user's units.
        unsure: (S,) true where preprocessing could not make a step what the run was trained on.
        levels: The values that became black and white, if deep pictures were stretched to 8 bits.
        notices: What the reader left out, masked or assumed.
        left_out: Each column that is not modelled, with the cause and the flag that brings it back.
    """

    values: Array
    lengths: Array
    ids: Array
    times: Array | None = None
    labels: Array | None = None
    step_labels: Array | None = None
    label_names: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()
    channels: tuple[str, ...] = ()
    rate: float | None = None
    gaps: Array | None = None
    covers: Array | None = None
    own_times: Array | None = None
    own_rows: Array | None = None
    groups: Array | None = None
    files: Array | None = None
    body_parts: tuple[str, ...] = ()
    anchors: Array | None = None
    others: Array | None = None
    unsure: Array | None = None
    levels: tuple[float, ...] = ()
    notices: tuple[str, ...] = ()
    left_out: tuple[tuple[str, str, str], ...] = ()

    @classmethod
    def from_array(
        cls, x: ArrayLike, labels: ArrayLike | None = None, *, origin: str = "The array"
    ) -> Self:
        """Check and wrap N equally long sequences. `origin` is named in a refusal."""
        array = np.asarray(x)
        check_layout(array.shape, origin)
        _check_values(array, origin)
        count, length = array.shape[:2]
        steps = array.reshape(count * length, *array.shape[2:])
        return cls(
            values=steps if steps.dtype.isnative else concatenated([steps]),
            lengths=np.full(count, length),
            ids=np.arange(count),
            labels=_checked_labels(labels, count, origin),
        )

    @classmethod
    def from_arrays(
        cls, x: Sequence[Array], labels: ArrayLike | None = None, *, origin: str = "The list"
    ) -> Self:
        """Check and join N sequences of any lengths, each (T, ...)."""
        if not x:
            raise InputError(f"{origin} holds no sequences.")
        for index, one in enumerate(x):
            check_layout((1, *one.shape), f"{origin}, sequence {index}")
            if one.shape[1:] != x[0].shape[1:] or (one.ndim > 2 and one.dtype != x[0].dtype):
                raise InputError(
                    f"{origin}: sequence {index} is {one.dtype} of shape {one.shape}, but sequence "
                    f"0 is {x[0].dtype} of shape {x[0].shape}. Only the lengths may differ."
                )
            _check_values(one[None], origin, first=index)
        return cls(
            values=np.concatenate(x),
            lengths=np.array([len(one) for one in x]),
            ids=np.arange(len(x)),
            labels=_checked_labels(labels, len(x), origin),
        )

    @property
    def kind(self) -> DataKind:
        return "series" if self.values.ndim == 2 else "video"

    @property
    def step_shape(self) -> tuple[int, ...]:
        """One step as a model sees it: (C,) for a series, (C, H, W) for video."""
        step = self.values.shape[1:]
        return step if self.kind == "series" else (step[2] if len(step) == 3 else 1, *step[:2])

    @property
    def channel_names(self) -> tuple[str, ...]:
        """`channels`, or else x_0, x_1, …"""
        return self.channels or tuple(f"x_{index}" for index in range(self.values.shape[1]))

    @property
    def starts(self) -> Array:
        """(N,) the row of `values` at which each sequence begins."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def positions(self) -> Array:
        """(S,) the index of each step within its sequence."""
        starts = self.starts
        rows = (np.arange(span.start, span.stop) for span in spans(int(self.lengths.sum())))
        return gathered(own - starts[np.searchsorted(starts, own, "right") - 1] for own in rows)

    @property
    def step_times(self) -> Array:
        """(S,) `times`, or else `positions`."""
        return self.positions if self.times is None else self.times

    @property
    def begins(self) -> Array:
        """(S,) true at the first step of a sequence, and after a gap."""
        begins = np.zeros(len(self.values), bool) if self.gaps is None else self.gaps.copy()
        begins[self.starts] = True
        return begins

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

    def class_labels(self) -> Array | None:
        """Return (N,), if each sequence has exactly one label."""
        labels = self.labels
        return labels.ravel() if labels is not None and labels.size == len(self) else None

    def arrays(self) -> list[Array]:
        """Return each sequence as (T, ...), without copying."""
        return np.split(self.values, self.starts[1:])

    def select(self, indices: Sequence[int] | Array, steps: slice = slice(None)) -> Self:
        """Copy the sequences at `indices`, and of each only the given steps."""
        chosen = np.asarray(indices, dtype=int)
        places = zip(self.starts[chosen], self.lengths[chosen], strict=True)
        kept = (range(start, start + length)[steps] for start, length in places)
        rows = [np.arange(own.start, own.stop, own.step) for own in kept]
        lengths = np.array([len(part) for part in rows], dtype=int)
        return self.take(np.concatenate([np.empty(0, int), *rows]), lengths, chosen)

    def take(self, rows: Array | None, lengths: Array, owners: Array) -> Self:
        """Make new sequences of these `lengths` from `rows`, or from all rows without copying.

        `owners` is the sequence that each new one comes from.
        """
        changes: dict[str, Any] = {"lengths": lengths}
        for names, chosen in ((_BY_STEP, rows), (_BY_SEQUENCE, owners)):
            for name in names:
                if chosen is not None and (part := getattr(self, name)) is not None:
                    changes[name] = read_rows(part, chosen)
        values = self.values if rows is None else read_rows(self.values, rows)
        return evolve(self, values=values, **changes)

    def clips(self, firsts: Array, lengths: Array | int) -> Self:
        """Copy so many steps from each of the rows `firsts`, as sequences of their own."""
        lengths = np.full(len(firsts), lengths)
        rows = firsts.repeat(lengths) + count_within(lengths)
        return self.take(rows, lengths, self.owners(firsts))

    def timed(self) -> Self:
        """Spell out the times, so that steps keep theirs when they are cut out."""
        return evolve(self, times=self.step_times)

    def owners(self, rows: Array) -> Array:
        """Return the index of the sequence that holds each row."""
        return np.searchsorted(self.starts, rows, side="right") - 1

    def cut(self, rows: Array) -> Self:
        """Begin a new sequence, with the same id, at each of `rows`. No values are copied."""
        starts = np.union1d(self.starts, rows).astype(int)
        if len(starts) == len(self):
            return self
        lengths = np.diff(starts, append=len(self.values))
        return self.timed().take(None, lengths, self.owners(starts))

    def unbroken(self) -> Self:
        """Cut the sequences at their gaps."""
        if self.gaps is None:
            return self
        return evolve(self.cut(np.flatnonzero(self.gaps)), gaps=None)

    def arrays_by_name(self) -> dict[str, Array]:
        """Return the entries of an `.npz` file."""
        return {"x": np.asarray(self), **({} if self.labels is None else {"labels": self.labels})}

    def columns(self) -> dict[str, Array]:
        """Return a series as a table with one row for each step."""
        if self.kind == "video":
            raise InputError("video does not fit a table. Use .npz, .gif, .mp4 or .png.")
        table = {
            "sequence": self.ids.repeat(self.lengths),
            "time": self.step_times,
            **dict(zip(self.channel_names, self.values.T, strict=True)),
        }
        if self.labels is not None:
            labels = self.labels.reshape(len(self), -1).repeat(self.lengths, axis=0).T
            numbered = [f"label_{index}" for index in range(len(labels))]
            table |= zip(["label"] if len(labels) == 1 else numbered, labels, strict=True)
        elif self.step_labels is not None:
            table["label"] = self.step_labels
        return table

    def digests(self) -> list[str]:
        """Hash each sequence's values, so that equal sequences can be recognised."""
        digests = []
        for sequence in self.arrays():
            digest = hashlib.sha256()
            for block in blocks(sequence):
                digest.update(block.tobytes())
            digests.append(digest.hexdigest())
        return digests

    def noting(self, *notices: str) -> Self:
        """Add notices for the user, each once."""
        return evolve(self, notices=tuple(dict.fromkeys((*self.notices, *notices))))


def end_to_end(*parts: Sequences) -> Sequences:
    """Join sequences, with what all of them have for each step, and number them anew."""
    named = [arrays_by_step(part) for part in parts]
    shared: dict[str, Any] = {
        name: np.concatenate([own[name] for own in named])
        for name in set.intersection(*map(set, named))
    }
    lengths = np.concatenate([part.lengths for part in parts])
    return Sequences(
        lengths=lengths, ids=np.arange(len(lengths)), channels=parts[0].channels, **shared
    )


def times_at(sequences: Sequences, rows: Array) -> Array:
    """Return the user's times, or else the steps' numbers in their sequences."""
    if sequences.times is None:
        return rows - sequences.starts[sequences.owners(rows)]
    return read_rows(sequences.times, rows)


def arrays_by_step(sequences: Sequences) -> dict[str, Array]:
    """Return the attributes that have a row for each step."""
    named = {name: getattr(sequences, name) for name in ("values", *_BY_STEP)}
    return {name: array for name, array in named.items() if array is not None}


def count_within(sizes: Array) -> Array:
    """Count from 0 in each of consecutive groups."""
    return np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)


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


def _checked_labels(labels: ArrayLike | None, count: int, origin: str) -> Array | None:
    if labels is None:
        return None
    array = np.asarray(labels)
    if array.ndim not in (1, 2) or len(array) != count or not array.size:
        raise InputError(
            f"{origin}: labels has shape {array.shape}, "
            f"but {count} sequences need ({count},) or ({count}, F)."
        )
    return array.astype(str) if array.dtype.hasobject else array


def _check_values(x: Array, origin: str, first: int = 0) -> None:
    if x.dtype.kind not in "buif":
        raise InputError(f"{origin}: x holds {x.dtype}, but must hold real numbers.")
    if x.dtype.kind != "f" and (x.ndim == 3 or x.dtype == np.uint8):
        return
    steps, low, high = x.reshape(-1, *x.shape[2:]), np.inf, -np.inf
    for span in spans(len(steps), steps[0].size):
        block = read_rows(steps, span)
        # A series may have missing values, but a frame has no mask.
        bad = np.isinf(block) if x.ndim == 3 else ~np.isfinite(block)
        if bad.any():
            index, step = divmod(span.start + np.argwhere(bad)[0, 0], x.shape[1])
            what = "infinity" if x.ndim == 3 else "NaN or infinity"
            raise InputError(f"{origin}: sequence {first + index}, step {step} holds {what}.")
        low, high = min(low, float(block.min())), max(high, float(block.max()))
    # Resampling leaves float video a rounding error outside its range.
    if x.ndim > 3 and (low < -1e-3 or high > 1 + 1e-3):
        raise InputError(
            f"{origin}: video must be uint8 or floats in [0, 1], but x is {x.dtype} "
            f"from {low:g} to {high:g}. Rescale it, or convert it to uint8."
        )


def even_sample(count: int, most: int) -> Array:
    """Return at most `most` different indices below `count`, spread from the first to the last."""
    return np.linspace(0, count - 1, min(most, count)).round().astype(int)
