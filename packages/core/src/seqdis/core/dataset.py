"""Sequences made ready for training, from a registered dataset, a file or memory."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import torch
from attrs import frozen
from numpy.typing import ArrayLike

from seqdis.core.batch import BatchSource
from seqdis.core.config import DataConfig
from seqdis.core.registry import Registry
from seqdis.core.resolve import IN_MEMORY, data_provider
from seqdis.core.sequences import Array, Sequences
from seqdis.core.split import Split

Data = str | os.PathLike[str] | Sequences | ArrayLike


@frozen(kw_only=True, eq=False)
class Dataset:
    """What a dataset plugin returns.

    Attributes:
        sequences: Every sequence, as `data export` writes them.
        split: None has them split by content.
        wraps: Whether what leaves a frame at one edge comes back at the other.
        stream: Makes endless fresh training batches on a device. With it, the training split
            only describes the data.
    """

    sequences: Sequences
    split: Split | None = None
    wraps: bool = False
    stream: Callable[[torch.device], BatchSource] | None = None


class Truth(Protocol):
    """Renders what would really have happened."""

    def __call__(self, context: Array, labels: Array) -> Array:
        """Continue sequences (N, T, ...) by one step for each of the labels (N, S)."""
        ...


def open_dataset(config: DataConfig, registry: Registry) -> Dataset:
    """Build the registered dataset, or read the file, that a config names."""
    provider = data_provider(config.source, registry)
    if provider.kind == "dataset":
        return provider.load()(config)
    return Dataset(sequences=provider.load()(Path(config.source), config))


def source_name(data: Data) -> str:
    """Return the `data.source` that stands for a `data` argument."""
    return os.fspath(data) if isinstance(data, str | os.PathLike) else IN_MEMORY


def in_memory(data: Any) -> Sequences:
    """Wrap an array or tensor that was passed from Python."""
    if isinstance(data, Sequences):
        return data
    return Sequences.from_array(data.numpy(force=True) if torch.is_tensor(data) else data)
