"""Long tables, with a row for each tag and time, as historians and InfluxDB export them."""

import re

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed, plain
from seqdis.core.data.sequences import Array
from seqdis.core.shell import quoted
from seqdis.data.readers.cells import Cells, check_size, unique_names
from seqdis.data.readers.left_out import Cause
from seqdis.data.readers.numbers import has_decimal_commas, standardised
from seqdis.data.readers.requested import Requested, named_columns
from seqdis.data.readers.roles import Roles, find_roles, is_id_name, sequence_of_rows
from seqdis.data.readers.timing.clocks import (
    Clocks,
    day_beside,
    is_even,
    is_time_name,
    starts_like_time,
)
from seqdis.data.readers.timing.times import Times
from seqdis.data.readers.vocabulary import LABELS, mentions, words

_TAGS = frozenset(
    {
        *("tag", "tagname", "tagpath", "tagid", "variable", "var", "varname", "field", "metric"),
        *("measurement", "measure", "signal", "channel", "sensor", "parameter", "param", "entity"),
        *("point", "pointname", "item", "topic", "key", "attribute", "feature", "quantity"),
        *("kind", "type", "name", "path", "node"),
    }
)
_VALUES = frozenset(
    {
        *("value", "values", "val", "v", "reading", "varvalue", "floatvalue"),
        *("wert", "messwert", "valeur", "valor", "valore", "waarde"),
    }
)
_ALSO_VALUES = ("state", "measurement", "data", "result", "avg", "average", "mean")
_NUMBER_TYPES = ("num", "numeric", "number", "double", "float", "real")
_QUALITIES = frozenset({"quality", "status"})
# InfluxDB numbers its series in a column "table".
_ABOUT_VALUES = (
    _VALUES | _QUALITIES | LABELS | {"min", "max", "count", "flags", "validity", "id", "table", "t"}
)
_MIN_READINGS = 20
# OPC's codes: 192 is good, and those below 64 are bad.
_GOOD, _UNCERTAIN = 192, 64


def tag_columns(cells: Cells, config: TableConfig) -> tuple[str, list[str]] | None:
    """Return the column of values and those that say what each is of, if the table is long."""
    wanted = Requested.among(cells.frame.columns, config.channels)
    taken = {*cells.unnamed, *named_columns(cells.frame.columns, config)}
    free = [
        name
        for name, kind in cells.frame.schema.items()
        if name not in taken and not (kind.is_nested() or kind.is_temporal() or kind == pl.Binary)
    ]
    values = [name for name in free if _is_value(name) and not cells.holds_words(name)]
    values = [name for name in values if len(values) == 1 or plain(name) == "value"]
    if len(values) != 1 or (wanted.only and not wanted.absent) or values[0] in wanted.columns:
        return None
    free.remove(values[0])
    if not (tags := _tags(cells, free, values[0], set(map(plain, wanted.absent)))):
        return None
    measured = any(_is_measured(cells, name, tags) for name in free if name not in tags)
    return None if measured else (values[0], tags)


def _tags(cells: Cells, columns: list[str], value: str, asked: set[str]) -> list[str]:
    """Take the column that holds what was `asked` for, or else those called like tags."""
    columns = [name for name in columns if mentions(name, _TAGS) or cells.holds_words(name)]
    for name in columns if asked else ():
        if asked <= set(map(plain, cells.text(name).drop_nulls().unique())):
            return [name]
    columns = [name for name in columns if not is_id_name(name) and not mentions(name, LABELS)]
    called = [name for name in columns if mentions(name, _TAGS)]
    called.sort(key=lambda name: (not cells.holds_words(name), -cells.frame[name].n_unique()))
    tags, count = list[str](), 1
    # Of a tag's name and its number, or a field and its measurement, the first may say it all.
    for name in called:
        if count < (more := cells.frame.n_unique([*tags, name])) <= cells.frame.height / 2:
            tags, count = [*tags, name], more
    return tags or [name for name in columns if _separates_ranges(cells, name, value)][:1]


def _is_measured(cells: Cells, column: str, tags: list[str]) -> bool:
    """With a second column of measurements, the tags are sequences."""
    named = mentions(column, _ABOUT_VALUES) or is_id_name(column) or is_time_name(column)
    if named or cells.holds_words(column) or starts_like_time(cells, column):
        return False
    return cells.frame.n_unique([column, *tags]) > cells.frame.n_unique(tags)


def _is_value(name: str) -> bool:
    """A unit or a type may follow the word, as in "Value (bar)" and "value_double"."""
    own = [word for word in words(re.sub(r"[(\[].*", "", name)) if word not in _NUMBER_TYPES]
    called = bool(_VALUES.intersection(own[-1:])) and not is_time_name(name)
    return called or plain(name) in _ALSO_VALUES


def _separates_ranges(cells: Cells, column: str, value: str) -> bool:
    """Under any name, a column holds tags if their values are plainly of different quantities."""
    if cells.frame[column].n_unique() * _MIN_READINGS > cells.frame.height:
        return False
    number = pl.col("value").str.replace(",", ".").cast(pl.Float64, strict=False)
    groups = pl.DataFrame({"tag": cells.text(column), "value": cells.text(value)}).group_by("tag")
    ranges = groups.agg(low=number.quantile(0.05), high=number.quantile(0.95)).drop_nulls()
    ranges = ranges.sort("low")
    apart = ranges["low"][1:] > ranges["high"][:-1]
    return 2 * apart.sum() >= len(apart) > 0


def with_tags_side_by_side(cells: Cells, config: TableConfig) -> Cells:
    """Turn `time, tag, value` into `time, flow, level`, at the times of the commonest tag."""
    if not (found := tag_columns(cells, config)):
        return cells
    value, columns = found
    joined = pl.concat_str(map(cells.text, columns), separator=".", ignore_nulls=True)
    tags = pl.select(joined).to_series()
    names = tags.unique(maintain_order=True).to_list()
    codes = tags.cast(pl.Enum(names)).to_physical().to_numpy().astype(int)
    rest = evolve(cells, frame=cells.frame.drop(value, *columns))
    if not rest.frame.width:
        return cells
    roles = _roles(rest, codes, config)
    owners = sequence_of_rows(cells, roles, "")[1]
    comma = has_decimal_commas(cells, [value, *filter(None, [roles.time])])
    series = owners * len(names) + codes
    clocks = Clocks(cells=rest, owners=series, decimal_comma=comma, time_format=config.time_format)
    if not (time := roles.time or clocks.best(clocks.candidates(rest.frame.columns))):
        return cells
    times = clocks.read(time, day := day_beside(rest, time))
    order = np.lexsort((times.ticks, series))
    repeats = (np.diff(times.ticks[order]) == 0) & (np.diff(series[order]) == 0)
    running = (
        name for name in clocks.candidates(rest.frame.columns) if clocks.is_increasing(name, order)
    )
    kept = {*roles.columns, time, day, *running}
    others = [name for name in rest.frame.columns if name not in kept]
    # A column of numbers that is called like tags may be a measurement, unless rows share times.
    by_time = np.lexsort((codes, times.ticks, owners))
    shared = (np.diff(times.ticks[by_time]) == 0).mean() > 0.3
    worded = any(map(cells.holds_words, columns))
    if not ((shared or worded) and _interleaved(codes[by_time])) or repeats.mean() > 0.3:
        return cells
    for earlier, row in order[np.flatnonzero(repeats)[:1, None] + [0, 1]].tolist():
        cause = f"'{tags[row]}' has this time in row {cells.rows[earlier]} too. Remove one."
        raise cells.refusal(row, time, cause)
    steps, sources = _common_steps(times, order, owners, codes, cells.origin)
    readings, notices = _readings(cells, value, codes, comma)
    wide = rest.frame.drop(others)[steps].get_columns()
    wide += [
        readings[tag].gather(pl.Series(own).replace(-1, None)) for tag, own in enumerate(sources)
    ]
    titles = unique_names([*(column.name for column in wide[: -len(names)]), *names])
    return evolve(
        cells,
        frame=pl.DataFrame(dict(zip(titles, wide, strict=True))),
        rows=cells.rows.gather(steps),
        left_out=(*cells.left_out, *Cause.ABOUT_TAGS.of(others)),
    ).noting(
        f"Each tag in {listed(columns)} is a channel. To make each a sequence instead: "
        f"{quoted('--sequence', ','.join([*roles.sequence, *columns]))}",
        *notices,
    )


def _roles(cells: Cells, codes: Array, config: TableConfig) -> Roles:
    """The rows of one tag are an ordinary table, but for columns that number the tags."""
    frame, tag = cells.frame, pl.Series(" tag", codes)
    named = named_columns(frame.columns, config)
    numbering = [
        name
        for name in frame.columns
        if not (is_id_name(name) or is_time_name(name) or name in named)
        if frame.select(name, tag).n_unique() == frame[name].n_unique() <= frame.height / 2
    ]
    one = cells.only(np.flatnonzero(codes == np.bincount(codes).argmax()))
    return find_roles(evolve(one, frame=one.frame.drop(numbering)), config, set())


def _interleaved(codes: Array) -> bool:
    """In the order of time, tags alternate. A label or a condition lasts for many rows."""
    counts, runs = np.bincount(codes), np.bincount(codes[np.diff(codes, prepend=-1) != 0])
    return len(counts) == 1 or bool(5 * runs.sum() >= counts.sum() - counts.max() + 5 * len(counts))


def _readings(
    cells: Cells, column: str, codes: Array, comma: bool
) -> tuple[list[pl.Series], list[str]]:
    """Return the column as each tag has it: numbers, or the text of a tag that is mostly words.

    Historians write "Bad" or "I/O Timeout" for a value, or beside it.
    """
    text = cells.text(column)
    numbers = standardised(text, comma).cast(pl.Float64, strict=False)
    numeric = 2 * np.bincount(codes, numbers.is_not_null()) > np.bincount(codes, text.is_not_null())
    bad = numbers.is_null() & text.is_not_null()
    for name in filter(lambda name: mentions(name, _QUALITIES), cells.frame.columns):
        code = (quality := cells.text(name)).cast(pl.Int64, strict=False)
        failed = (code < _UNCERTAIN) & (code == _GOOD).any()
        bad |= failed.fill_null(False) | quality.str.contains("(?i)^bad").fill_null(False)
    masked, count = numbers.set(bad, None), bad.to_numpy()[numeric[codes]].sum()
    notices = [f"Words and readings of bad quality in '{column}' count as missing: {count:,}."]
    return [masked if own else text for own in numeric], notices * bool(count)


def _common_steps(
    times: Times, order: Array, owners: Array, codes: Array, origin: str
) -> tuple[Array, Array]:
    """Return the rows whose times are the steps, and (tags, steps) the row of each value or -1.

    `order` sorts the rows by their sequence in `owners`, their tag in `codes` and their time.
    """
    ticks, count = times.ticks - times.ticks.min(), codes.max() + 1
    steps, sources = [], []
    for rows in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        by_tag = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)
        grid, step = _grid(ticks, max(by_tag, key=len), rows)
        check_size(origin, rows=len(grid), columns=count)
        moments = ticks[grid]
        reach = moments + np.minimum(step, np.diff(moments, append=np.inf)) / 2
        source = np.full((count, len(grid)), -1)
        for own in by_tag:
            latest = np.searchsorted(ticks[own], reach, "right") - 1
            waits = np.diff(ticks[own])
            # A tag that is logged only when it changes holds its value. A polled one has gaps.
            holds = np.median(waits) - step / 4 if waits.size and is_even(waits, 0.6) else np.inf
            fresh = (latest >= 0) & (moments - ticks[own[latest]] < max(holds, step / 2))
            source[codes[own[0]], fresh] = own[latest[fresh]]
        steps.append(grid)
        sources.append(source)
    return np.concatenate(steps), np.concatenate(sources, axis=1)


def _grid(ticks: Array, densest: Array, rows: Array) -> tuple[Array, float]:
    """Take the rows of the densest tag and, where that has none, the first of each step."""
    anchors = ticks[densest]
    step = float(np.median(np.diff(anchors))) if len(anchors) > 1 else 1
    rows = rows[np.argsort(ticks[rows], kind="stable")]
    nearest = np.searchsorted((anchors[1:] + anchors[:-1]) / 2, ticks[rows])
    offsets = (ticks[rows] - anchors[nearest]) / step
    away = np.fix(offsets + np.copysign(0.25, offsets))
    first = (np.diff(away, prepend=np.inf) != 0) | (np.diff(nearest, prepend=-1) != 0)
    grid = np.r_[densest, rows[first & (away != 0)]]
    return grid[np.argsort(ticks[grid], kind="stable")], step
