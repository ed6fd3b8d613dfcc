"""What trackers write beside their points: scores, errors and further animals."""

import re
from collections.abc import Iterable
from itertools import combinations

import numpy as np
import polars as pl
from attrs import evolve

from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed, plain
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.left_out import Cause
from seqdis.data.readers.numbers import has_decimal_commas, needed_numbers, to_numbers
from seqdis.data.readers.poses.bodies import keeps_raw_points
from seqdis.data.readers.poses.points import (
    Points,
    bare_point,
    centre_and_radius,
    landmarks,
    measured_rows,
    point_range,
    points_in,
    stationary,
)
from seqdis.data.readers.requested import Requested, named_columns
from seqdis.data.readers.vocabulary import DIAGNOSTICS, SCORES, mentions, words

# These count only after the name of one of several points.
_ABBREVIATED_SCORES = (
    *("p", "c", "lh", "trackingstate"),
    *(word[:length] for word in SCORES for length in range(3, len(word))),
)
# SLEAP's scores are heights of peaks, and can be above 1. COCO's visibility is 0, 1 or 2.
_HIGHEST_SCORE = 2
_SIDES = {"left", "right", "l", "r"}
_OWNER = (
    re.compile(r"(?P<part>.+?)[\s_.:\-]*(?P<owner>\d+)"),
    re.compile(r"(?P<part>.+)[\s_.:\-]+(?P<owner>[^\s_.:\-]+)"),
    re.compile(r"(?P<owner>[^:]+):(?P<part>.+)"),
    re.compile(r"(?P<owner>[^\s_.:\-]+([\s_]\d+)?)[\s_.:\-]+(?P<part>.+)"),
)


def unsure_notice(min_likelihood: float) -> str:
    return (
        f"Points with a likelihood below {min_likelihood:g} count as missing; "
        "--set data.min_likelihood=… changes that."
    )


def without_scores(cells: Cells, config: TableConfig) -> Cells:
    """Mask each point by its score, and leave out scores and errors that were not asked for."""
    columns = cells.frame.columns
    points = points_in(columns)
    bare = bare_point(columns)
    if not points and not bare:
        return cells
    points = points or {"": bare}
    coordinates = {column for point in points.values() for column in point}
    taken = {*coordinates, *Requested.among(columns, config.channels).columns}
    taken |= named_columns(columns, config)
    free = [column for column in columns if column not in taken]
    scores = _score_columns(points, free)
    comma = bool(scores) and has_decimal_commas(cells, [*coordinates, *scores.values()])
    masked, used = [], []
    for part, column in scores.items():
        score = to_numbers(cells, column, comma, needed=False)
        if score is not None and mentions(column, DIAGNOSTICS) and _in_percent(score):
            score = score / 100
        if score is None or not score.is_between(0, _HIGHEST_SCORE).all():
            continue
        used.append(column)
        if (low := (score < config.min_likelihood).fill_null(False)).any():
            masked += [needed_numbers(cells, own, comma).set(low, None) for own in points[part]]
    gone = [column for column in free if column in used or mentions(column, DIAGNOSTICS)]
    return evolve(
        cells,
        frame=cells.frame.with_columns(masked).drop(gone),
        poses=cells.poses or len(used) > 1,
        notices=(*cells.notices, *[unsure_notice(config.min_likelihood)] * bool(masked)),
        left_out=(*cells.left_out, *Cause.SCORE.of(gone)),
    )


def _in_percent(score: pl.Series) -> bool:
    return score.is_between(0, 100).all() and 2 * (score > 50).sum() > score.count()


def _score_columns(points: Points, columns: list[str]) -> dict[str, str]:
    by_letters = {"".join(words(column)): column for column in columns}
    endings = (*SCORES, *_ABBREVIATED_SCORES * (len(points) > 1))
    scores: dict[str, str] = {}
    for part in points:
        stem = "".join(words(part))
        names = [name for ending in endings for name in (stem + ending, ending + stem)]
        # The score of a table's only point need not name it.
        for name in (*names, *SCORES * (len(points) == 1)):
            if name in by_letters:
                scores.setdefault(part, by_letters[name])
    return scores


def by_animal(cells: Cells, config: TableConfig) -> Cells:
    """Give each animal rows of its own, if the parts of several stand side by side."""
    columns = cells.frame.columns
    points = points_in(columns)
    wanted = Requested.among(columns, config.channels)
    aligned = not keeps_raw_points(config) and bool(cells.poses or config.align or config.partners)
    # Names that are not in the table may be those of one body, as a run keeps them.
    if not (wanted.absent if wanted.only else aligned) or not (animals := _individuals(points)):
        return cells
    if not wanted.only and not _move_apart(cells, points, animals):
        return cells
    renamed = {
        owner: {
            f"{part}_{axis}": column
            for part, full in parts.items()
            for axis, column in zip("xyz", points[full], strict=False)
        }
        for owner, parts in animals.items()
    }
    stacked = cells.stacked(renamed)
    if wanted.only and Requested.among(stacked.frame.columns, config.channels).absent:
        return cells
    notice = f"Each row holds several bodies, and each is a sequence: {listed(animals)}."
    return stacked.noting(notice)


def _individuals(parts: Iterable[str]) -> dict[str, dict[str, str]]:
    """Find owners that all have the same parts, as in nose_1, tail_1, nose_2 and tail_2."""
    readings: list[dict[str, dict[str, str]]] = [{}]
    for pattern in _OWNER:
        owners: dict[str, dict[str, str]] = {}
        for match in filter(None, map(pattern.fullmatch, parts)):
            owners.setdefault(match["owner"], {})[match["part"]] = match.string
        most = max(map(set, owners.values()), key=len, default=set())
        # Where one owner's name is a number, further numbers may count the corners of an arena.
        common = [own for own in owners.values() if 2 * len(most & set(own)) > len(most)]
        alike = {owner: own for owner, own in owners.items() if own in common}
        if len(alike) > 1 and len(most) > 1 and not _SIDES & set(map(plain, alike)):
            readings.append(alike)
    # The same names also read as owners nose and tail, with the parts 1 and 2.
    worded = [one for one in readings if not any(p.isdigit() for own in one.values() for p in own)]
    return max(worded, key=lambda one: (sum(map(len, one.values())), -len(one)))


def _move_apart(cells: Cells, points: Points, animals: dict[str, dict[str, str]]) -> bool:
    """Limbs have namesakes too, but they keep their distance, and leave other parts over."""
    rows = measured_rows(cells.frame.height)
    sample = evolve(cells, frame=cells.frame[rows], rows=cells.rows[rows])
    comma = has_decimal_commas(sample, [column for own in points.values() for column in own])
    places = {}
    for part, (x, y, *_) in points.items():
        axes = (needed_numbers(sample, column, comma).to_numpy() for column in (x, y))
        places[part] = np.stack(list(axes), 1) @ [1, 1j]
    still = stationary(np.stack(list(places.values()), 1))
    owned = {full for parts in animals.values() for full in parts.values()}
    if any(part not in owned and not fixed for part, fixed in zip(places, still, strict=True)):
        return False
    bodies = [np.stack([places[full] for full in own.values()], 1) for own in animals.values()]
    measures = [centre_and_radius(body[:, ~landmarks(body)]) for body in bodies]
    for (one, radius), (other, _) in combinations(measures, 2):
        distance = np.abs(one - other)
        if point_range(distance) > 2 * radius or np.fmin.reduce(distance) > 5 * radius:
            return True
    return False
