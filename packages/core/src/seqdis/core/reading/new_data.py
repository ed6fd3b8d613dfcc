"""Reading more data in the way that the training data was read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from seqdis.core.config.recordings import FULL_RANGE, SPLIT_KEYS, TableConfig
from seqdis.core.config.resolve import IN_MEMORY, data_provider, resolve_data
from seqdis.core.config.sections import DataConfig
from seqdis.core.data.animals import seen_animals
from seqdis.core.data.column_names import plain
from seqdis.core.data.layout import Layout, rates_differ
from seqdis.core.data.poses import BodyFrame
from seqdis.core.errors import InputError
from seqdis.core.reading.dataset import Data, Dataset, origin_of, read_dataset, source_name
from seqdis.core.reading.in_memory import is_data_frame
from seqdis.core.registry.registry import Registry
from seqdis.core.shell import quoted

_COLUMNS = ("sequence", "time", "label")
_INHERITED = (*_COLUMNS, "time_format", "min_likelihood", "table", "encoding", "partners")


def open_like(
    data: Data,
    layout: Layout,
    trained_with: Mapping[str, Any],
    asked: Mapping[str, Any],
    registry: Registry,
    labels: str | None = None,
) -> Dataset:
    """Open `data` with the options that the training data had, overridden by those `asked`.

    `labels` is a table of intervals that may be about other data only.
    """
    source = source_name(data)
    options: dict[str, Any] = {}
    if registry.find("dataset", source):
        options = dict(trained_with) if source == trained_with.get("data.source") else {}
    elif source != IN_MEMORY or is_data_frame(data):
        options = _inherited(source, layout, trained_with, asked, registry)
        if labels and "data.optional" in options:
            options |= {
                "data.labels": labels,
                "data.optional": [*options["data.optional"], "labels"],
            }
    config = resolve_data({**options, **asked, "data.source": source}, registry)
    dataset = read_dataset(config, registry, data)
    sequences, origin = dataset.sequences, origin_of(source)
    if registry.find("dataset", source) or (source == IN_MEMORY and not is_data_frame(data)):
        return dataset
    if layout.body_parts:
        sequences = seen_animals(layout.conform(sequences, origin))
    if layout.rate and not sequences.rate:
        sequences = sequences.noting(
            f"{origin} does not tell its rate, so the run's {layout.rate:.4g} steps a second are "
            "assumed. If that is wrong, give it with --fps."
        )
    elif layout.rate and sequences.rate and rates_differ(sequences.rate, layout.rate):
        sequences = sequences.noting(
            f"{origin} has {sequences.rate:.4g} steps a second, but is taken to have the run's "
            f"{layout.rate:.4g}. A table is resampled if --fps gives its rate."
        )
    return attrs.evolve(dataset, sequences=sequences)


def refuse_training_options(asked: Mapping[str, Any], body: BodyFrame | None) -> dict[str, Any]:
    """Refuse what only training can act on. `--align` may repeat the run's own axis."""
    for key in SPLIT_KEYS:
        if key in asked:
            raise InputError(f"{key} would have no effect: only training splits the data.")
    for key in ("data.inputs", "data.partners"):
        if key in asked:
            raise InputError(f"{key} would have no effect: the run keeps that of its training.")
    if "data.align" in asked:
        given = asked["data.align"]
        axis = [body.front, body.back] if body else ["none"]
        names = given.split(",") if isinstance(given, str) else given
        if list(map(plain, names)) != list(map(plain, axis)):
            flag = quoted("--align", ",".join(axis))
            raise InputError(f"The run was trained with {flag}, and aligns all data alike.")
    return {key: value for key, value in asked.items() if key != "data.align"}


def _inherited(
    source: str,
    layout: Layout,
    trained_with: Mapping[str, Any],
    asked: Mapping[str, Any],
    registry: Registry,
) -> dict[str, Any]:
    options = {f"data.{name}": trained_with.get(f"data.{name}", "none") for name in _INHERITED}
    options = {key: value for key, value in options.items() if value not in (None, "none")}
    kind: type = TableConfig
    if source != IN_MEMORY:
        if str(Path(source).expanduser().resolve()) == trained_with.get("data.source"):
            options = {key: value for key, value in trained_with.items() if key not in SPLIT_KEYS}
        reader = {**options, **asked}.get("data.reader")
        kind = data_provider(source, registry, reader).config or DataConfig
    options["data.optional"] = [name for name in _COLUMNS if f"data.{name}" not in asked]
    fps, resample = (trained_with.get(f"data.{name}") for name in ("fps", "resample"))
    if resample not in (None, "none"):
        options |= {"data.fps": fps, "data.resample": resample}
    elif "data.resample" not in asked:
        options["data.optional"].append("resample")
        # Where --fps gave the training data its rate, the files' own times are not to be trusted.
        if fps in (None, "none") or "data.fps" in asked:
            options["data.resample"] = layout.rate
    options |= {"data.channels": layout.columns, "data.inputs": ()}
    # The run itself aligns poses, by the axis that it keeps.
    options["data.align"] = ("none",)
    if len(layout.shape) == 3:
        options |= {"data.shape": layout.shape, "data.fps": layout.rate}
        options["data.levels"] = layout.levels or FULL_RANGE
    own = {f"data.{option.name}" for option in attrs.fields(kind)}
    return {key: value for key, value in options.items() if key in own}
