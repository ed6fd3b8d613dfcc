"""Biovision hierarchies: a skeleton, and the angles of its joints in each frame."""

import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, unique_names
from seqdis.data.readers.formats.named_arrays import point_cells
from seqdis.data.readers.formats.signals import TIME
from seqdis.data.readers.text.decoding import whole_text

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)
_STATEMENT = re.compile(
    r"\b(?:(?:ROOT|JOINT)\s+(?P<name>[^{]+?)|End\s+Site[^{]*?)\s*\{\s*OFFSET(?P<offset>(\s+[^\s}]+){3})"
    r"(\s+CHANNELS\s+\d+(?P<channels>(\s+[XYZ](position|rotation|scale))*))?|(?P<end>\})",
    re.IGNORECASE,
)
_POSITIONS = "positions"


class Joint(NamedTuple):
    name: str
    parent: int | None
    offset: Array
    channels: list[str]


def bvh_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    text = whole_text(path, config.encoding)
    if not (motion := _MOTION.search(text)) or not (joints := _joints(text[: motion.start()])):
        raise ValueError("it has no ROOT and MOTION")
    names = unique_names(f"{joint.name}_{own}" for joint in joints for own in joint.channels)
    numbers = np.array(text[motion.end() :].split(), np.float64)
    if len(numbers) % len(names) or len(numbers) < int(motion[1]) * len(names):
        raise ValueError(f"{len(numbers):,} numbers are not {motion[1]} frames of {len(names)}")
    if not (period := float(motion[2])) > 0:
        raise InputError(f"{path}: the frame time is {motion[2]}.")
    values = numbers.reshape(-1, len(names))
    times = {TIME: np.arange(len(values)) / _rate(period)}
    if config.table == _POSITIONS:
        parts = [joint.name for joint in joints]
        return {_POSITIONS: point_cells(times, parts, _positions(joints, values), None, str(path))}
    columns = {
        # An angle that passes 180 degrees is written as -180.
        name: np.unwrap(own, period=360) if "rotation" in name.rpartition("_")[2].lower() else own
        for name, own in zip(names, values.T, strict=True)
    }
    notice = f"Joint angles are read. For the joints as a pose: --set data.table={_POSITIONS}"
    return {"angles": Cells.typed(pl.DataFrame(times | columns), str(path)).noting(notice)}


def _rate(period: float) -> float:
    """A frame time is often a whole rate's, cut short: 0.0333 for 30 a second."""
    whole = max(1, round(1 / period))
    last_digit = 10.0 ** min(-4, int(Decimal(str(period)).as_tuple().exponent))
    return whole if abs(1 / whole - period) < last_digit else 1 / period


def _joints(hierarchy: str) -> list[Joint]:
    joints: list[Joint] = []
    parents: list[int] = []
    for match in _STATEMENT.finditer(hierarchy):
        if match["end"]:
            parents.pop()
            continue
        name = match["name"] or f"{joints[parents[-1]].name}_end"
        offset = np.array(match["offset"].split(), np.float64)
        channels = (match["channels"] or "").split()
        joints.append(Joint(name, parents[-1] if parents else None, offset, channels))
        parents.append(len(joints) - 1)
    return joints


def _positions(joints: list[Joint], values: Array) -> Array:
    """Forward kinematics: (T, joints, 3), turned from the format's y up to z up."""
    columns = iter(values.T)
    places: list[Array] = []
    turns: list[Rotation] = []
    for joint in joints:
        place, turn = np.tile(joint.offset, (len(values), 1)), Rotation.identity(len(values))
        for channel, own in zip(map(str.lower, joint.channels), columns, strict=False):
            if channel.endswith("position"):
                place[:, "xyz".index(channel[0])] = own
            elif channel.endswith("rotation"):
                turn = turn * Rotation.from_euler(channel[0], own[:, None], degrees=True)
        if joint.parent is not None:
            place = places[joint.parent] + turns[joint.parent].apply(place)
            turn = turns[joint.parent] * turn
        places.append(place)
        turns.append(turn)
    return np.stack(places, 1)[..., [0, 2, 1]] * [1, -1, 1]
