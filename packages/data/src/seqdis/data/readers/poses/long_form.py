"""Poses with a row for each point of each frame."""

import polars as pl
from attrs import evolve

from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import find
from seqdis.core.shell import quoted
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.left_out import Cause
from seqdis.data.readers.poses.points import bare_point, spelled_alike
from seqdis.data.readers.requested import Requested
from seqdis.data.readers.vocabulary import DIAGNOSTICS, mentions, stem

_POINTS = ("bodypart", "keypoint", "landmark", "joint", "node", "marker", "part", "point")


def with_points_side_by_side(cells: Cells, config: TableConfig) -> Cells:
    """Turn `frame, bodypart, x, y` into `frame, nose_x, nose_y, tail_x, tail_y`."""
    frame = cells.frame
    part = next((name for name in frame.columns if stem(name).removesuffix("s") in _POINTS), None)
    if part is None or not (axes := bare_point(frame.columns)):
        return cells
    named = filter(None, (config.label, *(config.sequence or "").split(",")))
    asked = Requested.among(frame.columns, config.channels).columns
    if any(find(name, [part]) for name in named) or set(axes) & set(asked):
        return cells
    scores = [name for name in frame.columns if mentions(name, DIAGNOSTICS)]
    indices = [name for name in cells.unnamed if name in frame]
    keys = [name for name in frame.columns if name not in (part, *axes, *scores, *indices)]
    parts = spelled_alike(cells.text(part))
    if not keys or parts.null_count() or frame.select(*keys, parts).is_duplicated().any():
        return cells
    *_, row = unique_names([*frame.columns, "row"])
    steps = frame.select(keys).with_row_index(row).unique(keys, keep="first", maintain_order=True)
    if 3 * steps.height > 2 * frame.height:
        return cells
    endings = dict(zip(axes, "xyz", strict=False)) | {name: name for name in scores}
    check_size(cells.origin, rows=steps.height, columns=parts.n_unique() * len(endings))
    columns, names = steps.select(keys).get_columns(), list(keys)
    for (name,), own in sorted(frame.with_columns(parts).partition_by(part, as_dict=True).items()):
        placed = steps.join(own, keys, "left", nulls_equal=True, maintain_order="left")
        columns += placed.select(list(endings)).get_columns()
        names += [f"{name}_{ending}" for ending in endings.values()]
    flag = quoted("--sequence", part)
    return evolve(
        cells,
        frame=pl.DataFrame(dict(zip(unique_names(names), columns, strict=True))),
        rows=cells.rows.gather(steps[row]),
        poses=True,
        left_out=(*cells.left_out, *Cause.NOT_TRACKED.of(indices)),
    ).noting(f"Each row is a point of a pose. To keep the points apart: {flag}")
