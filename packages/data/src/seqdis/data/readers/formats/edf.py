"""EDF, EDF+ and BDF, through edfio."""

import re
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find
from seqdis.core.data.sequences import Array
from seqdis.data.extras import needing_extra
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.formats.signals import TIME, Signal, signal_cells
from seqdis.data.readers.left_out import Cause
from seqdis.data.readers.requested import Requested
from seqdis.data.readers.roles import MAX_LABEL_LENGTH

_HEADER_BYTES = 256
_LABEL_BYTES = 16
_RECORDS, _SIGNALS = slice(236, 244), slice(252, 256)
# BioSemi's channel of trigger and status bits.
_STATUS = "Status"


def edf_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    recording = _opened(path)
    if not recording.signals:
        raise InputError(f"{path} holds annotations only. Pass it as --labels, beside the signals.")
    asked = {*Requested.among(recording.labels, config.channels).columns, config.label}
    status = [name for name in recording.labels if name == _STATUS and name not in asked]
    signals = [
        Signal(signal.label, signal.sampling_frequency, partial(getattr, signal, "data"))
        for signal in recording.signals
        if signal.label not in status
    ]
    cells = signal_cells(signals, recording.duration, config, str(path))
    times = cells.frame[TIME].to_numpy()
    if recording.reserved.startswith(("EDF+D", "BDF+D")):
        onsets = _record_onsets(recording)
        times = np.add.outer(onsets - onsets[0], times[: len(times) // len(onsets)]).ravel()
    frame = cells.frame.with_columns(pl.Series(TIME, times))
    lasting = [one for one in recording.annotations if one.duration and one.text]
    if lasting and not config.labels and not find("label", frame.columns):
        frame = frame.with_columns(label=_labels(lasting, times))
        cells = cells.noting("Annotations that have a duration label the steps.")
    return {"signals": evolve(cells, frame=frame, left_out=Cause.LABEL.of(status))}


def annotation_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    """Return the annotations that last, such as a hypnogram's, as a table of intervals."""
    rows = [tuple(one) for one in _opened(path).annotations if one.duration and one.text]
    if not rows:
        raise InputError(f"{path} has no annotation with a duration.")
    schema = {"onset": pl.Float64, "duration": pl.Float64, "trial_type": pl.String}
    return {"annotations": Cells.typed(pl.DataFrame(rows, schema, orient="row"), str(path))}


def with_signals(files: dict[str, Path], _: TableConfig) -> tuple[dict[str, Path], list[str]]:
    """Set aside the files that hold annotations alone."""
    others = [name for name, file in files.items() if _holds_annotations_only(file)]
    return {name: file for name, file in files.items() if name not in others}, others


def _holds_annotations_only(path: Path) -> bool:
    # A damaged file is refused when it is read.
    with suppress(OSError, ValueError), path.open("rb") as file:
        count = int(file.read(_HEADER_BYTES)[_SIGNALS])
        return file.read(count * _LABEL_BYTES).count(b"DF Annotations") == count
    return False


def _opened(path: Path) -> Any:
    with needing_extra("edf", "edfio", path):
        import edfio
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if is_bdf := header.startswith(b"\xff"):
        check_size(path, size=path.stat().st_size)
    with warnings.catch_warnings(action="ignore"):
        # The standard says ASCII, but units are often written µV.
        recording = (edfio.read_bdf if is_bdf else edfio.read_edf)(path, header_encoding="latin-1")
    if (found := recording.num_data_records) < (promised := int(header[_RECORDS])):
        raise InputError(f"{path} is cut off after {found:,} of {promised:,} data records.")
    return recording


def _record_onsets(recording: Any) -> Array:
    """In EDF+, the annotations of each data record begin with its time. edfio does not offer it."""
    records = recording._timekeeping_signal.digital.reshape(recording.num_data_records, -1)
    return np.array([float(re.split(b"[\x14\x15]", own.tobytes())[0]) for own in records])


def _labels(annotations: list[Any], times: Array) -> pl.Series:
    """Where annotations overlap, the shorter one wins."""
    annotations = sorted(annotations, key=lambda one: -one.duration)
    chosen = np.zeros(len(times), np.int32)
    for number, one in enumerate(annotations, start=1):
        # Onsets are decimals, so they miss a sample's time by a rounding error.
        first, stop = np.searchsorted(times, np.array([0, one.duration]) + one.onset - 1e-7)
        chosen[first:stop] = number
    return pl.Series([None, *(one.text[:MAX_LABEL_LENGTH] for one in annotations)]).gather(chosen)
