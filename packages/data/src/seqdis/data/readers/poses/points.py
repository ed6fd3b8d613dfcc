"""Columns that are the coordinates of points, and how points move."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import polars as pl

from seqdis.core.data.column_names import plain
from seqdis.core.data.sequences import Array

# The columns of x, y and perhaps z, by part.
Points = dict[str, tuple[str, ...]]
_UNIT = r"(\s*[(\[].*[)\]])?"
_COORDINATE = (
    re.compile(rf"(?P<part>.+?)[\s_.\-]*(?P<axis>[xyz]){_UNIT}", re.IGNORECASE),
    re.compile(rf"(?P<axis>[xyz])[\s_.\-]*(?P<part>.+?){_UNIT}", re.IGNORECASE),
)
_MEASURED_FRAMES = 2000
# A landmark jitters, but by far less than this share of the way that the body makes.
_STILL = 0.1
# Parts are joined if their distance varies by less than this share, and is at most so many sizes.
_RIGID, _LONGEST_LIMB = 0.2, 5
# Of the usual count of frames. How far such a point ranges is not known.
_RARELY_SEEN = 0.05
# A body that travels is seen halfway in more than this share, and number, of frames.
_HALFWAY_SHARE, _HALFWAY_FRAMES = 0.01, 4


def points_in(columns: Sequence[str]) -> Points:
    """Group columns such as nose_x, nose_y and nose_z by part."""
    readings = []
    for pattern in _COORDINATE:
        parts: dict[str, dict[str, str]] = {}
        for match in filter(None, map(pattern.fullmatch, columns)):
            parts.setdefault(match["part"], {})[match["axis"].lower()] = match.string
        whole = {part: on for part, on in parts.items() if {"x", "y"} <= set(on)}
        readings.append(
            {part: tuple(map(on.__getitem__, sorted(on))) for part, on in whole.items()}
        )
    return max(readings, key=len)


def bare_point(columns: Sequence[str]) -> tuple[str, ...]:
    """Return the columns that are called x, y and perhaps z, and name no part."""
    matches = (re.fullmatch(rf"\s*([xyz]){_UNIT}\s*", name, re.IGNORECASE) for name in columns)
    axes = {match[1].lower(): match.string for match in matches if match}
    return tuple(axes[axis] for axis in sorted(axes)) if {"x", "y"} <= set(axes) else ()


def spelled_alike(parts: pl.Series) -> pl.Series:
    """Give parts that differ only in case, spaces or a full stop their commonest spelling."""
    names = parts.drop_nulls().alias("part").value_counts().sort("count", "part")["part"].to_list()
    usual = {plain(name).rstrip("."): name for name in names}
    return parts.replace({name: usual[plain(name).rstrip(".")] for name in names})


def measured_rows(count: int) -> Array:
    """Spread few enough rows over a recording."""
    return np.arange(0, count, -(-count // _MEASURED_FRAMES))


def point_range(places: Array) -> Array:
    """Return how far points (T, ...), as complex numbers, range. Rare jumps do not count."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        axes = np.where(np.isfinite(places), [places.real, places.imag], np.nan)
        low, high = np.nanquantile(axes, [0.1, 0.9], axis=1)
    return np.hypot(*(high - low))


def centre_and_radius(places: Array) -> tuple[Array, float]:
    """Return the centre (T,) of points (T, P), and their typical distance from it."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        centre = np.nanmean(places, 1)
        return centre, float(np.nanmedian(np.abs(places - centre[:, None])))


def stationary(places: Array) -> Array:
    """Return which points (T, P) range far less than the one that ranges most."""
    ranges = point_range(places)
    return np.asarray(ranges < _STILL * np.fmax.reduce(ranges))


def landmarks(places: Array) -> Array:
    """Return which points (T, P) stay in place while the body leaves them behind.

    The others must travel together, and further than they are wide. A tail that swings, a head
    that turns and points that the tracker throws about leave nothing behind.
    """
    counts = np.isfinite(places).sum(0)
    seen = counts > _RARELY_SEEN * np.median(counts)
    still, none = stationary(places) & seen, np.zeros(places.shape[1], bool)
    body = places[:, ~still & seen]
    if not still.any() or body.shape[1] < 2:
        return none
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        centre = np.nanmean(body, 1)
        size = 2 * np.nanquantile(np.nanmax(np.abs(body - centre[:, None]), 1), 0.75)
        travel = np.nanmedian(point_range(body))
        if not (travel > size and _travels(centre)):
            return none
        if travel < size + _resting_length(np.nanmean(places[:, still], 0), body):
            return none
        for point in places.T[still]:
            near, far = np.nanquantile(np.abs(body - point[:, None]), [0.1, 0.9], axis=0)
            if ((far - near < _RIGID * np.fmax(size, far)) & (far < _LONGEST_LIMB * size)).any():
                return none
    return still


def _resting_length(still: Array, moving: Array) -> float:
    """Return the extent of points (P,) that may be the trunk of a `moving` head or tail, or 0.

    A trunk's points are as close together as the moving ones (T, Q), and lie to one side of them.
    """

    def spacing(points: Array) -> float:
        distances = np.abs(points[..., None] - points[..., None, :])
        return float(np.nanmedian(np.fmin.reduce(np.where(distances > 0, distances, np.nan), -1)))

    radii = np.abs(still - still.mean())
    aside = np.abs(np.nanmean(moving) - still.mean()) > radii.mean()
    sample = moving[:: 1 + moving.size // _MEASURED_FRAMES]
    return float(2 * radii.max()) if aside and spacing(still) < 2 * spacing(sample) else 0


def _travels(centre: Array) -> bool:
    """Whether a point is also seen between the places where it stays, and does not jump."""
    centre = centre[np.isfinite(centre)]
    distance = np.abs(centre - centre[np.abs(centre - centre.mean()).argmax()])
    low, high = np.quantile(distance, [0.1, 0.9])
    halfway = np.abs(distance - (low + high) / 2) < (high - low) / 4
    return bool(halfway.sum() > max(_HALFWAY_FRAMES, _HALFWAY_SHARE * len(halfway)))
