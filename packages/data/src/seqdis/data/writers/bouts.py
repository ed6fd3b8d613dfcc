"""Bouts as time intervals of Neurodata Without Borders, and as events for BORIS to import."""

import io
import re
import uuid
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from attrs import frozen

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
# BORIS reads with pandas, which turns such text into numbers, truth values or missing cells.
_NOT_TEXT = re.compile(r"[+\-]?[\d.]+(e[+\-]?\d+)?|n/?a|nan|none|null|inf|true|false|", re.I)


def write_nwb(result: object, path: Path) -> None:
    if not isinstance(result, Bouts):
        raise InputError("only bouts are written as NWB. Use segment --bouts.")
    with needing_extra("nwb", "pynwb", "writing NWB"):
        import h5py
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


@frozen(eq=False)
class BorisEvents:
    """A row for each start and each stop of a bout, to be written as `.xlsx`.

    BORIS takes `time`, `subject`, `code`, `modifier` and `comment`, and ignores other columns. It
    pairs the rows of one subject and code in turn, so their order matters.
    """

    bouts: Bouts

    def columns(self) -> dict[str, Array]:
        bouts = self.bouts
        names = bouts.names or ("",) * (bouts.policy.max(initial=0) + 1)
        codes = np.array([_as_text(name or str(k), "policy") for k, name in enumerate(names)])
        subjects = np.array([_as_text(str(name), "sequence") for name in bouts.ids], str)
        empty = np.full(len(bouts), "")
        by_bout = {
            "subject": subjects if len(set(subjects)) > 1 else empty,
            "code": codes[bouts.policy],
            "modifier": empty,
            "comment": empty,
            "sequence": bouts.ids,
        }
        table = {
            "time": np.column_stack(bouts.in_seconds()).ravel().round(3),
            **{name: column.repeat(2) for name, column in by_bout.items()},
            "status": np.tile(["START", "STOP"], len(bouts)),
        }
        order = table["time"].argsort(kind="stable")
        return {name: column[order] for name, column in table.items()}

    def arrays_by_name(self) -> dict[str, Array]:
        return self.columns()


def _as_text(name: str, kind: str) -> str:
    return f"{kind} {name}" if _NOT_TEXT.fullmatch(name) else name
