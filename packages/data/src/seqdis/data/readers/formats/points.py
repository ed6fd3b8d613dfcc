"""A table from an array of pose points."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, check_size, unique_names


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
