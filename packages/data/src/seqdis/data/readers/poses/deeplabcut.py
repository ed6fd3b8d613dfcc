"""DeepLabCut's tables: three header rows, or four for several animals."""

from collections import Counter

import polars as pl
from attrs import evolve

from seqdis.core import InputError
from seqdis.core.data.column_names import plain
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.left_out import Cause
from seqdis.data.readers.numbers import has_decimal_commas, needed_numbers
from seqdis.data.readers.poses.points import spelled_alike
from seqdis.data.readers.poses.trackers import unsure_notice

# DeepLabCut files landmarks of the arena under this individual.
_LANDMARKS = "single"
_COORDINATES = ("x", "y", "z", "likelihood")


def pose_cells(cells: Cells, header: list[list[str]], min_likelihood: float) -> Cells:
    """Return the columns `time` and PART_x, PART_y, with `sequence` if there are individuals."""
    rows = {plain(row[0]): row for row in header}
    width = cells.frame.width
    if any(len(row) != width for row in header):
        raise InputError(f"{cells.origin}: the rows of the header differ in length.")
    owners = rows.get("individuals", [""] * width)
    # One of a part's columns may spell it otherwise, but two whole parts stay apart.
    parts = rows["bodyparts"]
    if len(set(Counter(filter(None, parts[1:])).values())) > 1:
        parts = spelled_alike(pl.Series(parts)).to_list()
    labels = list(zip(owners, parts, map(plain, rows["coords"]), strict=True))
    keys = [key for key in labels[1:] if key[1] and key[2] in _COORDINATES]
    names = {key: " ".join(filter(None, key)) for key in keys}
    if len(names) < len(keys):
        twice = next(name for key, name in names.items() if keys.count(key) > 1)
        raise InputError(f"{cells.origin}: the header has '{twice}' twice.")
    by_name = {
        names[key]: column for key, column in zip(labels, cells.frame, strict=True) if key in names
    }
    named = evolve(cells, frame=pl.DataFrame(by_name))
    comma = has_decimal_commas(named, by_name)

    def numbers(key: tuple[str, str, str]) -> pl.Series:
        return needed_numbers(named, names[key], comma)

    animals: dict[str, dict[str, pl.Series]] = {}
    unsure = False
    for key in names:
        owner, part, axis = key
        if axis == "likelihood":
            continue
        column = numbers(key)
        if (owner, part, "likelihood") in names:
            low = (numbers((owner, part, "likelihood")) < min_likelihood).fill_null(False)
            unsure |= low.any()
            column = column.set(low, None)
        animals.setdefault(owner, {"time": cells.frame[:, 0]})[f"{part}_{axis}"] = column
    landmarks = list(animals.pop(_LANDMARKS, {}))[1:] if len(animals) > 1 else []
    others = [" ".join(key).strip() for key in labels[1:] if any(key) and key not in names]
    if not animals:
        raise InputError(f"{cells.origin}: the header names no body parts.")
    frames = [
        pl.DataFrame(columns).with_columns(**({"sequence": pl.lit(owner)} if owner else {}))
        for owner, columns in animals.items()
    ]
    return evolve(
        cells,
        frame=pl.concat(frames, how="diagonal"),
        rows=pl.concat([cells.rows] * len(frames)),
        poses=True,
        notices=(unsure_notice(min_likelihood),) * unsure,
        left_out=(*Cause.NO_ANIMAL.of(landmarks), *Cause.NOT_TRACKED.of(others)),
    )
