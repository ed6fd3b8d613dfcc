"""Bouts as time intervals of Neurodata Without Borders."""

import io
import uuid
from datetime import UTC, datetime
from pathlib import Path

import h5py

from seqdis.core import InputError
from seqdis.core.data.sequences import Array
from seqdis.core.inference.segments import Bouts
from seqdis.data.extras import needing_extra

_DESCRIPTIONS = {
    "start_time": "When the bout begins, in seconds.",
    "stop_time": "When it is over, in seconds.",
    "seconds": "How long it lasts.",
    "sequence": "The recording. Each has a clock of its own.",
    "start": "The time of the bout's first row, as the recording gives it.",
    "end": "The time of the bout's last row, as the recording gives it.",
    "duration": "The number of rows.",
    "policy": "The number of the policy.",
    "policy_name": "The name of the policy.",
    "missing": "The share of the values that are missing.",
}
# A table of NWB has a `name` of its own.
_RENAMED = {"start_s": "start_time", "end_s": "stop_time", "name": "policy_name"}


def write_nwb(result: object, path: Path) -> None:
    if not isinstance(result, Bouts):
        raise InputError("only bouts are written as NWB. Use segment --bouts.")
    with needing_extra("nwb", "pynwb", "writing NWB"):
        import pynwb
    named = dict(zip(("start_time", "stop_time"), result.in_seconds(), strict=True))
    named |= {_RENAMED.get(name, name): column for name, column in result.columns().items()}
    columns = [
        pynwb.core.VectorData(
            name=name,
            description=_DESCRIPTIONS.get(name, "A latent of the bout's style."),
            data=_storable(column),
        )
        for name, column in named.items()
    ]
    file = pynwb.NWBFile(
        session_description="Bouts of the policies that seqdis found. The session's start is not "
        "known to it, and is given as 1970.",
        identifier=str(uuid.uuid4()),
        session_start_time=datetime.fromtimestamp(0, UTC),
    )
    description = "Stretches of time that each keep one policy."
    file.add_time_intervals(
        pynwb.epoch.TimeIntervals(name="bouts", description=description, columns=columns)
    )
    # Built in memory, for HDF5 does not report a full disk cleanly.
    content = io.BytesIO()
    with h5py.File(content, "w") as hdf5, pynwb.NWBHDF5IO(file=hdf5, mode="w") as writer:
        writer.write(file)
    path.write_bytes(content.getvalue())


def _storable(column: Array) -> Array:
    return column if column.dtype.kind in "biuf" else column.astype(str).astype(object)
