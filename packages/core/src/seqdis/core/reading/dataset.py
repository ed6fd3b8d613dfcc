"""Sequences from a registered dataset, a file or memory."""

import os
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import attrs
import numpy as np
from attrs import evolve, frozen
from numpy.typing import ArrayLike

from seqdis.core.config.recordings import RecordingConfig, TableConfig
from seqdis.core.config.resolve import IN_MEMORY, data_provider
from seqdis.core.config.sections import DataConfig
from seqdis.core.data.animals import seen_animals, with_one_body
from seqdis.core.data.column_names import listed, plain
from seqdis.core.data.on_disk import blocks
from seqdis.core.data.pose_outliers import without_outliers
from seqdis.core.data.sequences import Array, Sequences, times_at
from seqdis.core.data.split import Split
from seqdis.core.errors import InputError
from seqdis.core.reading.in_memory import in_memory, is_data_frame
from seqdis.core.registry.registry import Registry

if TYPE_CHECKING:
    import torch

    from seqdis.core.data.batch import BatchSource


class Indexed(Protocol):
    """A torch `Dataset` or a data frame, named without importing its library."""

    def __getitem__(self, index: Any, /) -> Any: ...


Data = str | os.PathLike[str] | Sequences | ArrayLike | Iterable[Any] | Indexed
_FOR_ARRAYS = ("source", "fps", "val_data", "test_data", "encoding", "inputs", "partners")


@frozen(kw_only=True, eq=False)
class Dataset:
    """What a dataset plugin returns.

    Attributes:
        sequences: Every sequence, as `data export` writes them.
        split: None has them split like a user's own.
        wraps: Whether what leaves a frame at one edge comes back at the other.
        stream: Makes endless fresh training batches on a device. With it, the training split
            only describes the data.
    """

    sequences: Sequences
    split: Split | None = None
    wraps: bool = False
    stream: "Callable[[torch.device], BatchSource] | None" = None


class Truth(Protocol):
    """Renders what would really have happened."""

    def __call__(self, context: Array, labels: Array) -> Array:
        """Continue sequences (N, T, ...) by one step for each of the labels (N, S)."""
        ...


def open_dataset(config: DataConfig, registry: Registry, data: Data | None = None) -> Dataset:
    """Read a dataset as a new training takes it."""
    dataset = read_dataset(config, registry, data)
    return screened(dataset, origin_of(config.source)) if dataset.sequences.body_parts else dataset


def screened(dataset: Dataset, origin: str) -> Dataset:
    """Mask the impossible points of poses, and keep the animals that are seen and alike."""
    poses = without_outliers(dataset.sequences)
    # A dataset's own split counts on all of its sequences.
    poses = poses if dataset.split else with_one_body(seen_animals(poses), origin)
    return evolve(dataset, sequences=_with_counts(poses))


def read_dataset(config: DataConfig, registry: Registry, data: Data | None = None) -> Dataset:
    """Build the registered dataset, or read the file, that a config names, or else wrap `data`."""
    if isinstance(config, TableConfig) and (config.source != IN_MEMORY or is_data_frame(data)):
        config = _keeping_inputs(config)
    if config.source != IN_MEMORY:
        provider = data_provider(config.source, registry, getattr(config, "reader", None))
        if provider.kind == "dataset":
            return provider.load()(config)
        sequences = _with_unicode_names(provider.load()(Path(config.source), config))
    elif data is None:
        raise InputError("This run trains on data passed from Python. Pass it again as `data`.")
    elif is_data_frame(data):
        sequences = registry.get("reader", "table").load()(data, config)
    else:
        _refuse_table_options(config)
        sequences = in_memory(data)
    if isinstance(config, RecordingConfig) and config.fps and sequences.own_times is None:
        sequences = evolve(sequences, rate=config.fps)
    # Poses are counted once they are screened.
    counted = sequences if sequences.body_parts else _with_counts(sequences)
    return Dataset(sequences=_with_warnings(counted))


def _keeping_inputs(config: TableConfig) -> TableConfig:
    """An input is a channel even if it looks like none, as a fixed set-point or a ramp does."""
    named = {plain(name.removeprefix("+")) for name in config.channels}
    added = [name for name in config.inputs if plain(name) not in named]
    if added and not config.channels:
        added[0] = f"+{added[0]}"
    return evolve(config, channels=(*config.channels, *added))


def _with_counts(sequences: Sequences) -> Sequences:
    """Tell the user how much is missing, and how often a recording pauses."""
    series = blocks(sequences.values) if sequences.kind == "series" else ()
    if missing := sum(np.count_nonzero(np.isnan(block)) for block in series):
        share = missing / sequences.values.size
        sequences = sequences.noting(f"Missing, and so masked: {missing:,} values ({share:.1%}).")
    if sequences.gaps is not None and sequences.gaps.any():
        row = np.array(sequences.gaps.argmax())
        sequences = sequences.noting(
            f"Gaps in time, which no window spans: {sequences.gaps.sum():,}. The first is in "
            f"'{sequences.ids[sequences.owners(row)]}', before {times_at(sequences, row)}."
        )
    return sequences


def _with_warnings(sequences: Sequences) -> Sequences:
    """Tell the user of what is more often a slip than meant."""
    if sequences.ids.dtype.kind == "U":
        spellings: dict[str, dict[str, None]] = {}
        for name in sequences.ids.tolist():
            key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            spellings.setdefault(key, {})[name] = None
        if alike := [name for own in spellings.values() if len(own) > 1 for name in own]:
            sequences = sequences.noting(
                "These ids differ only in case or Unicode form, or by a full stop, but stay "
                f"apart: {listed(alike)}."
            )
    steps, channels = sequences.lengths.max(), sequences.step_shape[0]
    if sequences.kind == "series" and not sequences.channels and channels > max(1.5 * steps, 10):
        sequences = sequences.noting(
            f"There are {channels:,} channels, but only {steps:,} steps. If the channels come "
            "first, swap the last two axes: time must come before the channels."
        )
    return sequences


def source_name(data: Data) -> str:
    """Return the `data.source` that stands for a `data` argument."""
    return os.fspath(data) if isinstance(data, str | os.PathLike) else IN_MEMORY


def origin_of(source: str) -> str:
    """Return what a message calls a `data.source`."""
    return "The data" if source == IN_MEMORY else source


def _refuse_table_options(config: DataConfig) -> None:
    for option in attrs.fields(TableConfig):
        given = getattr(config, option.name, option.default)
        if option.name not in _FOR_ARRAYS and given != option.default:
            raise InputError(f"data.{option.name} applies to files and data frames, not to arrays.")


def _with_unicode_names(sequences: Sequences) -> Sequences:
    """File names need not be Unicode. Escape stray bytes, so that any table can hold them."""
    labels = None if sequences.labels is None else _escaped(sequences.labels)
    return evolve(sequences, ids=_escaped(sequences.ids), labels=labels)


def _escaped(names: Array) -> Array:
    if names.dtype.kind != "U":
        return names
    return np.strings.decode(np.strings.encode(names, "utf-8", "backslashreplace"), "utf-8")
