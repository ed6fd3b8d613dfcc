"""Arrays, lists and torch datasets that are passed from Python."""

import sys
from collections.abc import Iterable, Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np

from seqdis.core.data.sequences import Array, Sequences
from seqdis.core.errors import InputError

MAX_BYTES = 8 * 2**30
MAX_SEQUENCES = 1_000_000


def is_data_frame(data: object) -> bool:
    """Recognise a frame of pandas or polars, or a list of them, without importing either."""
    frames = data if isinstance(data, list | tuple) and data else [data]
    return all(hasattr(type(one), "columns") and hasattr(type(one), "dtypes") for one in frames)


def in_memory(data: Any) -> Sequences:
    """Wrap an array or tensor, or gather the items of a list, a `Dataset` or a `DataLoader`.

    An array of one or two axes is one series. An item is one sequence (T, ...), a pair of it
    and its label, or a dict with `x` and `label`.
    """
    if isinstance(data, Sequences):
        return data
    numbers = isinstance(data, list | tuple) and data and all(isinstance(x, Real) for x in data)
    if numbers or (hasattr(data, "__array__") and getattr(data, "dtype", None) != np.dtype(object)):
        x = _array(data)
        return Sequences.from_array(
            x[None, :, None] if x.ndim == 1 else x[None] if x.ndim == 2 else x
        )
    origin, items, of_torch = f"The {type(data).__name__}", None, False
    if "torch" in sys.modules:
        from torch.utils.data import DataLoader, Dataset

        from seqdis.core.reading.loaders import loader_items

        of_torch = isinstance(data, Dataset | DataLoader)
        items = loader_items(data) if isinstance(data, DataLoader) else None
    arrays, labels, size = [], [], 0
    for index, item in enumerate(items or _items(data, origin)):
        x, label = _unpack(item, f"{origin}, item {index}")
        size += x.nbytes
        if size > MAX_BYTES or index == MAX_SEQUENCES:
            raise InputError(
                f"{origin} is past the limit of {MAX_SEQUENCES:,} sequences or {MAX_BYTES >> 30} "
                "GiB in memory. Pass a part of it, or pass video as files, which are streamed."
            )
        arrays.append(x[:, None] if x.ndim == 1 else x)
        labels += [] if label is None else [label]
    if len({label.shape for label in labels}) > 1 or 0 < len(labels) < len(arrays):
        raise InputError(f"{origin}: give every item a label of one shape, or none a label.")
    # torch puts channels first, and a dataset of single steps would have nothing to find.
    transposed = of_torch and all(map(_is_one_row, arrays))
    if transposed:
        arrays = [x.T for x in arrays]
    sequences = Sequences.from_arrays(arrays, labels or None, origin=origin)
    return sequences.noting(
        *["Items of shape (1, T) are read as T steps of one channel."] * transposed
    )


def _is_one_row(x: Array) -> bool:
    return x.ndim == 2 and x.shape[0] == 1 < x.shape[1]


def _items(data: Any, origin: str) -> Iterable[Any]:
    if isinstance(data, Iterable) and not isinstance(data, Mapping):
        return data
    if isinstance(data, Sized) and hasattr(data, "__getitem__") and not isinstance(data, Mapping):
        return (data[index] for index in range(len(data)))
    raise InputError(
        f"{origin} is not data. Pass a path, an array, a list of arrays, a data frame, "
        "or a torch Dataset that has a length or can be iterated."
    )


def _unpack(item: Any, place: str) -> tuple[Array, Array | None]:
    label = None
    if isinstance(item, Mapping):
        if "x" not in item:
            raise InputError(f"{place} has no key 'x', only: {', '.join(map(str, item))}.")
        item, label = item["x"], item.get("label")
    elif _is_labelled(item):
        item, label = item[0], item[1] if len(item) > 1 else None
    try:
        return _array(item), None if label is None else _array(label)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{place} is not an array: {error}") from error


def _is_labelled(item: Any) -> bool:
    """Tell (x, label, …) from a sequence that is spelled as its steps, which are all alike."""
    if not isinstance(item, tuple | list) or not item or not getattr(item[0], "ndim", 0):
        return False
    unlike = len({getattr(part, "shape", ()) for part in item}) > 1
    if isinstance(item, list):
        return unlike and len(item) == 2
    return unlike or len(item) <= 2 or item[0].ndim > 1


def _array(data: Any) -> Array:
    if np.ma.is_masked(data):
        return data.astype(np.result_type(data, np.float32)).filled(np.nan)
    if not hasattr(data, "detach"):
        return np.asarray(data)
    # NumPy has no bfloat16.
    return (data.float() if str(data.dtype) == "torch.bfloat16" else data).numpy(force=True)
