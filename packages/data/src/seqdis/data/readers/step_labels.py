"""Labels with a row for each frame, named in one column or one-hot, as runs of rows."""

from typing import NamedTuple

import numpy as np
import polars as pl

from seqdis.core.data.column_names import plain
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells

_ON = ("1", "1.0", "1,0", "true")
# DeepEthogram writes -1 for a frame that nobody has looked at.
_OFF = ("0", "0.0", "0,0", "false", "-1", "-1.0", "", "na", "nan")
_ALSO_NAMES = ("activity", "event")


class Runs(NamedTuple):
    """Stretches of one name: the first row of each, and the time at which the next row is due."""

    rows: Array
    end: Array
    names: Array


def one_hot(cells: Cells, column: str) -> Array | None:
    """Return where a column of 0 and 1 is set, or None for any other column."""
    flags = cells.text(column).fill_null("").str.to_lowercase()
    # BORIS counts a point event that happens twice within a row.
    twice = flags.str.contains("^[2-9]$")
    on = flags.is_in(_ON) | twice
    return on.to_numpy() if (on | flags.is_in(_OFF)).all() and 20 * twice.sum() <= len(on) else None


def name_columns(cells: Cells, named: list[str], others: list[str]) -> list[Array]:
    """Return the name of each row, or "": once, or once for each one-hot column."""
    hot = {name: on for name in others if (on := one_hot(cells, name)) is not None}
    # A behaviour may be called "activity", as a column of names is.
    named = [name for name in named if not (plain(name) in _ALSO_NAMES and {name} < set(hot))]
    if hot and not named:
        return [np.where(on, name, "") for name, on in hot.items()]
    columns = named[:1] or others * (len(others) == 1)
    texts = (cells.text(name).fill_null("").replace(["NA", "NaN", "nan"], "") for name in columns)
    return [text.to_numpy().astype(str) for text in texts]


def runs_of(columns: list[Array], times: Array, owners: Array) -> Runs | None:
    """Return None if the rows come at uneven steps: then they are events, and not frames."""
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
