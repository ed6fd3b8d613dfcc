"""C3D motion capture, through ezc3d: the markers, and the analog channels beside them."""

import struct
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.data.extras import needing_extra
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.formats.named_arrays import point_cells
from seqdis.data.readers.formats.signals import TIME, Signal, signal_cells

# A biomechanical model stores its results as points, and lists them under these names.
_MODEL_OUTPUTS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
_BLOCK = 512
# The header counts frames in 16 bits.
_MAX_COUNTED = 2**16 - 1
_MAGIC = 0x50
_INTEL, _MIPS = 84, 86


def c3d_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    with needing_extra("c3d", "ezc3d", path):
        import ezc3d
    check_size(path, size=path.stat().st_size)
    most = _most_frames(path)
    file = ezc3d.c3d(str(path))
    origin, header, group = str(path), file["header"], file["parameters"]["POINT"]
    # (frames, points, 3), NaN where the residual marks a point as invalid.
    points = file["data"]["points"][:3].T
    if len(points) == _MAX_COUNTED < most - _BLOCK:
        raise InputError(
            f"{path} goes on past frame {_MAX_COUNTED:,}, where ezc3d stops reading it. "
            "Export it in shorter parts, or as .trc or CSV."
        )
    labels = _texts(group, "LABELS")
    labels += [f"marker_{number}" for number in range(len(labels), points.shape[1])]
    outputs = {name for kind in _MODEL_OUTPUTS for name in _texts(group, kind)}
    # Vicon calls the trajectories that nobody has labelled *1, *2, …
    markers = [
        number
        for number, name in enumerate(labels[: points.shape[1]])
        if name not in outputs and not name.startswith("*")
    ]
    tables = {}
    if markers:
        frames = header["points"]["first_frame"] + np.arange(len(points))
        keys = {TIME: frames / _decimal(header["points"]["frame_rate"])}
        names = _without_subject([labels[number] for number in markers])
        tables["markers"] = point_cells(keys, names, points[:, markers], None, origin)
        if others := points.shape[1] - len(markers):
            notice = f"Skipped because they are unlabelled or a model's output: {others} points."
            tables["markers"] = tables["markers"].noting(notice)
    if (analogs := file["data"]["analogs"][0]).size:
        rate = _decimal(header["analogs"]["frame_rate"])
        names = _texts(file["parameters"]["ANALOG"], "LABELS") + [""] * len(analogs)
        signals = [
            Signal(name, rate, partial(np.asarray, values))
            for name, values in zip(names, analogs, strict=False)
        ]
        tables["analog"] = signal_cells(signals, analogs.shape[1] / rate, config, origin)
    return tables


def _most_frames(path: Path) -> int:
    """Return how many frames the file has room for. Refuse it if its header counts more.

    ezc3d fills a cut-off file up in silence, or never returns from it.
    """
    with path.open("rb") as file:
        header = file.read(_BLOCK)
        if len(header) < _BLOCK or header[1] != _MAGIC:
            raise ValueError("it has no such header")
        file.seek((header[0] - 1) * _BLOCK + 3)
        (processor,) = file.read(1)
    order = ">" if processor == _MIPS else "<"
    points, analogs, first, last, _, *scale, start = struct.unpack_from(f"{order}5H2hH", header, 2)
    # Only the scale's sign matters, and DEC and MIPS machines store that half first.
    is_float = scale[processor == _INTEL] < 0
    frame_bytes = (4 * points + analogs) * (4 if is_float else 2)
    size = path.stat().st_size - (start - 1) * _BLOCK
    if size < (last - first + 1) * frame_bytes:
        raise InputError(f"{path} is cut off before the last of its {last - first + 1:,} frames.")
    return int(size // frame_bytes if frame_bytes else 0)


def _texts(group: Any, name: str) -> list[str]:
    """A parameter holds 255 names at most, and goes on in NAME2, NAME3, …"""
    keys = takewhile(group.__contains__, (f"{name}{n if n > 1 else ''}" for n in count(1)))
    return [str(text).strip() for key in keys for text in group[key]["value"]]


def _without_subject(names: list[str]) -> list[str]:
    """Ann:HEAD and Bob:HEAD are one marker, unless both are in the file."""
    subjects, _, markers = zip(*(name.rpartition(":") for name in names), strict=True)
    return list(markers) if len(set(subjects)) == 1 else names


def _decimal(rate: float) -> float:
    """Rates are stored in single precision."""
    return float(f"{rate:.7g}")
