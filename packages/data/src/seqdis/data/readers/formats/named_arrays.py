"""Tables from arrays: named ones, as MATLAB and HDF5 keep them, and pose points."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from string import digits

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core.data.column_names import listed, plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.vocabulary import DIAGNOSTICS, SCORES

RATES = ("fs", "fps", "rate", "srate", "sr", "sfreq", "samplerate", "samplingrate", "framerate")
Groups = dict[PurePosixPath, dict[str, Array]]


def array_tables(arrays: dict[str, Array], origin: str, unread: list[str]) -> dict[str, Cells]:
    """Arrays of one length in one group make a table. Names are paths, such as trial/acc.

    `unread` names what the file holds besides.
    """
    groups: Groups = {}
    rates: dict[PurePosixPath, float] = {}
    for name, array in arrays.items():
        path = PurePosixPath(name)
        if array.size > 1 and array.dtype.kind in "biufSU":
            groups.setdefault(path.parent, {})[path.name] = (
                array.squeeze() if array.ndim < 3 else array
            )
        elif array.size == 1 and array.dtype.kind in "iuf" and plain(path.name) in RATES:
            rates[path.parent] = float(array.item())
    tables, skipped = {}, list(unread)
    for group, own in _with_points_joined(groups).items():
        frames = _frames(own, origin)
        skipped += [
            f"{group / name} {own[name].shape}" for name in own if not _fits(name, own[name])
        ]
        rate = next((rates[one] for one in (group, *group.parents) if one in rates), 0)
        for name, frame in frames.items():
            title = str(group if group.name and len(frames) == 1 else group / name)
            cells = Cells.typed(frame, f"{origin}, '{title}'")
            tables[title] = evolve(cells, rate=rate if 0 < rate < np.inf else None)
    notices = [f"Skipped because they are no series of numbers: {listed(skipped)}."] * bool(skipped)
    return {name: cells.noting(*notices) for name, cells in tables.items()}


def _with_points_joined(groups: Groups) -> Groups:
    """Groups such as nose/x, nose/y and tail/x, tail/y are the parts of one table.

    Groups that are only numbered, as trial1 and trial2, are recordings, unless they have scores.
    """
    siblings: dict[PurePosixPath, list[PurePosixPath]] = {}
    for group, own in groups.items():
        keys = set(map(plain, own))
        is_point = {"x", "y"} <= keys <= {*"xyz", *DIAGNOSTICS}
        if is_point and group.name and all(array.ndim == 1 for array in own.values()):
            siblings.setdefault(group.parent, []).append(group)
    joined = dict(groups)
    for parent, parts in siblings.items():
        lengths = {len(array) for part in parts for array in groups[part].values()}
        named = len({part.name.strip(digits) for part in parts}) > 1
        scored = any(plain(key) in SCORES for key in groups[parts[0]])
        if len(parts) > 1 and len(lengths) == 1 and (named or scored):
            joined[parent] = groups.get(parent, {}) | {
                f"{part.name}_{key}": array
                for part in parts
                for key, array in joined.pop(part).items()
            }
    return joined


def columns_of(name: str, array: Array, origin: str) -> dict[str, pl.Series]:
    """Name the columns of (T,), (T, C) or points (T, P, 2 or 3)."""
    check_size(origin, rows=len(array), columns=array[:1].size)
    if array.dtype.kind in "SU":
        array = np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array
    elif array.dtype.kind in "bf":
        array = array.astype(np.float64)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.ndim == 1:
        return {name: pl.Series(array)}
    if array.ndim == 2:
        return {f"{name}_{index}": pl.Series(column) for index, column in enumerate(array.T)}
    return {
        f"{name}_{part}_{axis}": pl.Series(column)
        for part, point in enumerate(np.moveaxis(array, 0, -1))
        for axis, column in zip("xyz", point, strict=False)
    }


def _fits(name: str, array: Array) -> bool:
    return array.ndim < 3 or (array.ndim == 3 and (name == "x" or array.shape[2] in (2, 3)))


def _frames(arrays: dict[str, Array], origin: str) -> dict[str, pl.DataFrame]:
    """Return a frame for each length, under the name of its first array."""
    if (x := arrays.get("x")) is not None and x.ndim == 3:
        return {"x": _stacked(x, arrays.get("labels"), origin)}
    vectors = [len(array) for array in arrays.values() if array.ndim == 1]
    by_length: dict[int, list[tuple[str, Array]]] = {}
    for name, array in arrays.items():
        if not _fits(name, array):
            continue
        if array.ndim == 2:
            # Time is the longer axis, unless only the other has a vector of times beside it.
            timed = [len(own) for key, own in arrays.items() if plain(key) in ("t", "time")]
            length = next((n for n in timed if n in array.shape and n in vectors), max(array.shape))
            array = array if len(array) == length else array.T
        by_length.setdefault(len(array), []).append((name, array))
    frames = {}
    for own in by_length.values():
        named = [one for name, array in own for one in columns_of(name, array, origin).items()]
        names = unique_names(name for name, _ in named)
        frames[own[0][0]] = pl.DataFrame(
            [one.alias(n) for n, (_, one) in zip(names, named, strict=True)]
        )
    return frames


def _stacked(x: Array, labels: Array | None, origin: str) -> pl.DataFrame:
    """Lay out (N, T, C) with its labels (N,), as in an .npz file."""
    count, length, channels = x.shape
    columns = {"sequence": pl.Series(np.arange(count).repeat(length))}
    columns |= columns_of("x", x.reshape(-1, channels), origin)
    if labels is not None and labels.shape == (count,):
        columns |= columns_of("label", labels.repeat(length), origin)
    return pl.DataFrame(columns)


def point_cells(
    keys: Mapping[str, Array | None],
    parts: Sequence[str],
    points: Array,
    scores: Array | None,
    origin: str,
) -> Cells:
    """`points` are (R, parts, 2 or 3) and `scores` (R, parts). `keys` tell the rows apart."""
    check_size(origin, rows=len(points), columns=points[:1].size)
    columns = {name: key for name, key in keys.items() if key is not None}
    for number, part in enumerate(unique_names(parts)):
        coordinates = zip("xyz", points[:, number].T.astype(np.float64), strict=False)
        columns |= {f"{part}_{axis}": own for axis, own in coordinates}
        if scores is not None:
            columns[f"{part}_score"] = scores[:, number].astype(np.float64)
    return evolve(Cells.typed(pl.DataFrame(columns), origin), poses=len(parts) > 1)
