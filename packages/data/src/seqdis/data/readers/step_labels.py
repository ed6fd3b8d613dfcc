"""Labels with a row for each frame, named in one column or one-hot, as runs of rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells

_ON = ("1", "1.0", "1,0", "true")
# DeepEthogram writes -1 for a frame that nobody has looked at.
_OFF = ("0", "0.0", "0,0", "false", "-1", "-1.0", "", "na", "nan")


class Runs(NamedTuple):
    """Stretches of one name: the first row of each, and the time at which the next row is due."""

    rows: Array
    end: Array
    names: Array


def name_columns(cells: Cells, named: list[str], others: list[str]) -> list[Array]:
    """Return the name of each row, or "": once, or once for each one-hot column."""
    texts = {name: cells.text(name).fill_null("") for name in named[:1] or others}
    hot = []
    for name, text in () if named else texts.items():
        flags = text.str.to_lowercase()
        # BORIS counts a point event that happens twice within a row.
        twice = flags.str.contains("^[2-9]$")
        on = flags.is_in(_ON) | twice
        if (on | flags.is_in(_OFF)).all() and 20 * twice.sum() <= len(flags):
            hot.append(np.where(on.to_numpy(), name, ""))
    if hot or len(texts) != 1:
        return hot
    return [texts.popitem()[1].replace(["NA", "NaN", "nan"], "").to_numpy().astype(str)]


def runs_of(columns: list[Array], times: Array, owners: Array) -> Runs | None:
    """Return None unless the rows come at even steps, for then they are events and not frames."""
    order = np.lexsort((times, owners))
    steps = np.where(np.diff(owners[order]) == 0, np.diff(times[order]), np.nan)
    if not (steps > 0).any():
        return None
    usual = pl.DataFrame({"step": np.r_[steps, np.nan], "of": owners[order]}, nan_to_null=True)
    step = usual.select(pl.col("step").median().over("of").fill_null(0)).to_series().to_numpy()
    follows = np.r_[np.abs(steps - step[:-1]) <= step[:-1] / 2, False]
    if follows.sum() < 0.8 * np.isfinite(steps).sum() or (steps == 0).any():
        return None
    due = times[order] + np.where(follows, np.r_[steps, 0], step)
    parts = []
    for names in (column[order] for column in columns):
        lasts = np.flatnonzero(~follows | (names != np.roll(names, -1)))
        firsts = np.r_[0, lasts[:-1] + 1]
        named = names[firsts] != ""
        parts.append((order[firsts[named]], due[lasts[named]], names[firsts[named]]))
    return Runs(*map(np.concatenate, zip(*parts, strict=True)))
