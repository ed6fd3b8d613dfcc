"""Neurodata Without Borders: poses of the ndx-pose extension, and any time series."""

from pathlib import PurePosixPath

import h5py
import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.data.column_names import listed
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.formats.hdf5_items import attribute, items_below, loaded
from seqdis.data.readers.formats.named_arrays import columns_of
from seqdis.data.readers.formats.signals import TIME
from seqdis.data.readers.table_files import is_called

_POINTS = ("PoseEstimationSeries", "SpatialSeries")
# Times that differ by less than this share of a step are one.
_ROUNDING = 0.25


def nwb_tables(file: h5py.File, asked: str | None, origin: str) -> dict[str, Cells]:
    """Each animal is a table, and so are series that share their times.

    A file may hold hours of voltages too, so only what is asked for is loaded, or else the poses.
    """
    series = {name: item for name, item in items_below(file).items() if _is_series(item)}
    poses = [name for name, item in series.items() if _kind(item) == "PoseEstimationSeries"]
    # Triangulated poses come with the views of each camera.
    in_3d = [name for name in poses if series[name]["data"].shape[1:] == (3,)]
    chosen = in_3d or poses or list(series)
    if asked:
        chosen = [name for name in series if is_called(name, asked) or _parent(name) == asked]
        if not chosen:
            raise InputError(f"{origin} has no series '{asked}', but {listed(series)}.")
    size = sum(series[name]["data"].size for name in chosen)
    check_size(f"{origin}, in {listed(chosen)} (data.table names one),", rows=size, columns=1)
    groups: dict[str | bytes, list[tuple[str, pl.DataFrame]]] = {}
    for name in chosen:
        frame = _frame(series[name], PurePosixPath(name).name, f"{origin}, '{name}'")
        key = _parent(name) if name in poses else frame[TIME].to_numpy().tobytes()
        groups.setdefault(key, []).append((name, frame))
    others = [name for name in series if name not in chosen]
    notices = [f"Further series are skipped: {listed(others)}. data.table names one."]
    notices = notices if others and not asked else []
    tables = {}
    for key, own in groups.items():
        title = key if isinstance(key, str) else own[0][0]
        cells = Cells.typed(_side_by_side([frame for _, frame in own]), f"{origin}, '{title}'")
        tables[title] = evolve(cells, poses=isinstance(key, str)).noting(*notices)
    short = {PurePosixPath(title).name: cells for title, cells in tables.items()}
    return short if len(short) == len(tables) and not asked else tables


def _kind(item: h5py.HLObject) -> str:
    return attribute(item, "neurodata_type")


def _parent(name: str) -> str:
    return name.rpartition("/")[0]


def _is_series(item: h5py.HLObject) -> bool:
    if not isinstance(item, h5py.Group) or not {"timestamps", "starting_time"} & set(item):
        return False
    data = item.get("data")
    numbers = isinstance(data, h5py.Dataset) and data.dtype.kind in "biuf"
    return numbers and data.ndim in (1, 2) and len(data) > 1


def _frame(series: h5py.Group, name: str, origin: str) -> pl.DataFrame:
    data = series["data"]
    values = loaded(data, origin) * np.float64(data.attrs.get("conversion", 1))
    if "channel_conversion" in series:
        values *= loaded(series["channel_conversion"], origin)
    values += data.attrs.get("offset", 0)
    columns = {TIME: pl.Series(_seconds(series, len(values), origin))}
    if _kind(series) in _POINTS and values.shape[1:] in ((2,), (3,)):
        columns |= {
            f"{name}_{axis}": pl.Series(own) for axis, own in zip("xyz", values.T, strict=False)
        }
    else:
        columns |= columns_of(name, values, origin)
    if "confidence" in series:
        columns |= columns_of(f"{name}_score", loaded(series["confidence"], origin), origin)
    if len(set(map(len, columns.values()))) > 1:
        raise InputError(f"{origin}: the data, times and confidence differ in length.")
    return pl.DataFrame(columns)


def _seconds(series: h5py.Group, count: int, origin: str) -> Array:
    if "timestamps" in series:
        return loaded(series["timestamps"], origin).astype(np.float64)
    start = series["starting_time"]
    if not (rate := float(start.attrs["rate"])) > 0:
        raise InputError(f"{origin}: the rate is {rate:g}.")
    return float(start[()]) + np.arange(count) / rate


def _side_by_side(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """The parts of one animal may each have times of their own."""
    times = frames[0][TIME]
    if not all(frame[TIME].equals(times) for frame in frames):
        times, frames = _on_common_times(frames)
    columns = [times, *(column for frame in frames for column in frame.drop(TIME))]
    names = unique_names(column.name for column in columns)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _on_common_times(frames: list[pl.DataFrame]) -> tuple[pl.Series, list[pl.DataFrame]]:
    """Times that are stored and times that follow from a rate differ by rounding."""
    step = min(np.median(np.abs(np.diff(frame[TIME]))) for frame in frames)
    every = np.sort(np.concatenate([frame[TIME] for frame in frames]))
    times = pl.Series(TIME, every[np.diff(every, prepend=-np.inf) > _ROUNDING * step])
    snapped = (
        frame.with_columns(times[np.searchsorted(times, frame[TIME], "right") - 1])
        for frame in frames
    )
    return times, [
        times.to_frame().join(one, on=TIME, how="left", maintain_order="left") for one in snapped
    ]
