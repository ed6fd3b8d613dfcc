"""Known factors, made ready for scoring."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array

_MAX_LEVELS = 20
_SEQUENCES_IN_A_LEVEL = 10


@frozen(kw_only=True, eq=False)
class KnownFactor:
    """One column of labels.

    Attributes:
        rows: The sequences that have a label.
        levels: Their classes, from 0. A continuous factor is cut at its quantiles.
        values: Their numbers, if the factor is continuous.
    """

    name: str
    rows: Array
    levels: Array
    values: Array | None = None

    @property
    def varies(self) -> bool:
        return bool(self.levels.any())


def known_factors(labels: Array, names: Sequence[str] = ()) -> list[KnownFactor]:
    """Read (N,) or (N, F) labels. Floats of more than 20 distinct values are continuous."""
    columns = labels.reshape(len(labels), -1).T
    default = ["label"] if labels.ndim == 1 else [f"factor_{i}" for i in range(len(columns))]
    return [_factor(*pair) for pair in zip(names or default, columns, strict=True)]


def _factor(name: str, column: Array) -> KnownFactor:
    floats = column.dtype.kind == "f"
    rows = np.flatnonzero(np.isfinite(column) if floats else column.astype(str) != "")
    distinct, levels = np.unique(column[rows], return_inverse=True)
    if not floats or len(distinct) <= _MAX_LEVELS:
        return KnownFactor(name=name, rows=rows, levels=levels)
    count = min(len(rows) // _SEQUENCES_IN_A_LEVEL, _MAX_LEVELS)
    below = np.searchsorted(np.sort(levels), levels)
    _, levels = np.unique(below * count // len(rows), return_inverse=True)
    return KnownFactor(name=name, rows=rows, levels=levels, values=column[rows].astype(float))
