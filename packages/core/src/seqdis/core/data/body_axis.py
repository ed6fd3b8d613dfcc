"""Choosing the body axis for egocentric alignment, from the parts' names and their rigidity."""

import re
from collections.abc import Sequence

import numpy as np

from seqdis.core.data.column_names import find, listed, plain
from seqdis.core.data.sequences import Array
from seqdis.core.errors import InputError, suggest

_FRONT = re.compile("nose|snout|head|neck|beak|muzzle")
_BACK = re.compile(
    r"tail.*(base|root|start|prox)|(base|root|prox).*tail|^tti$|anus|butt|rump|hip|pelvis|abdomen"
)
_APPENDAGE = re.compile("tail.|.tail|tip|wing|paw|leg|foot|hand|antenna|proboscis")
_MIRRORED = {"left": "right", "l": "r"}
_MAX_CANDIDATES, _MAX_COMPARED, _MAX_DISTANCES = 200, 32, 2**24
# Of the best pair's length and steadiness. A tail may be as long as the trunk, and better tracked.
_FAIR_SHARE = 0.25
# Of the body's extent. To be more rigid than this is no merit.
_TRACKING_NOISE = 0.02
_MIN_SLIP = 0.01


def named_axis(align: Sequence[str], parts: tuple[str, ...], origin: str) -> tuple[int, int]:
    """Return the indices of the front and the back that `--align` names."""
    ends = []
    for name in align:
        # Where a row holds several animals, a column's name has the animal's at either end.
        spellings = (
            name,
            re.sub(r"[\W_]*(\d+|[\W_][^\W_]+)$", "", name),
            re.sub(r"^[^\W_]+(_\d+)?[\W_]", "", name),
        )
        found = [part for spelling in spellings if (part := find(spelling, parts))]
        if not found:
            raise InputError(f"{origin} has no body part '{name}'. {suggest(name, parts)}")
        ends.append(parts.index(found[0]))
    if len(ends) != 2 or ends[0] == ends[1]:
        raise InputError(f"--align takes two body parts, FRONT,BACK, not {listed(align)}.")
    return ends[0], ends[1]


def found_axis(points: Array, moved: Array, parts: tuple[str, ...]) -> tuple[int, int]:
    """Return the front and the back of the trunk, of complex points (T, P) and their next steps.

    Candidates are the pairs that are far apart, steadily and often seen. Their names decide as far
    as they tell anything, and then how rigidly the other parts lie along them.
    """
    sample = points[:: 1 + points.size * len(parts) // _MAX_DISTANCES]
    lengths = np.triu([_steady_lengths(sample, part) for part in sample.T], 1)
    if not lengths.any():
        return 0, 1
    ahead, behind = _name_scores(parts)
    named = np.maximum(ahead[:, None] + behind, behind[:, None] + ahead)
    fair = lengths >= _FAIR_SHARE * lengths.max()
    pairs = np.argwhere(fair & (named == named[fair].max())).tolist()
    pairs = sorted(pairs, key=lambda pair: -lengths[*pair])[:_MAX_CANDIDATES]
    front, back = max(pairs, key=lambda pair: _rigidity(points, moved, pair, lengths.max()))
    forwards = ahead[front] + behind[back] - ahead[back] - behind[front]
    if not forwards:
        along = (np.nanmean(moved, 1) / (points[:, front] - points[:, back])).real
        along = np.nan_to_num(along, posinf=0, neginf=0)
        # A few fast steps must not outvote the walking.
        limit = np.quantile(np.abs(along), 0.95)
        forwards = along.clip(-limit, limit).sum()
    return (back, front) if forwards < 0 else (front, back)


def left_and_right(parts: Sequence[str]) -> list[tuple[int, int]]:
    """Pair the parts whose names differ only in left and right, or in an l and an r."""
    index = {plain(part): place for place, part in enumerate(parts)}
    return [
        (place, index[other])
        for name, place in index.items()
        for match in re.finditer("left|l", name)
        if (other := name[: match.start()] + _MIRRORED[match[0]] + name[match.end() :]) in index
    ]


def _name_scores(parts: tuple[str, ...]) -> tuple[Array, Array]:
    """Return how much each part's name speaks for it as the front, and as the back."""
    paired = {place for pair in left_and_right(parts) for place in pair}

    def scores(place: int, name: str) -> tuple[int, int]:
        if place in paired:
            return -3, -3
        if _BACK.search(name):
            return 0, 2
        if _FRONT.search(name):
            return 2, 0
        # A lone "tail" is mostly its base.
        return (-3, -3) if _APPENDAGE.search(name) else (0, int(name == "tail"))

    ahead, behind = np.transpose([scores(place, plain(part)) for place, part in enumerate(parts)])
    return ahead, behind


def _steady_lengths(points: Array, part: Array) -> Array:
    """Return each part's distance from one, lessened by how it varies and how rarely it is seen."""
    distance = np.abs(points - part[:, None])
    low, middle, high = np.nanquantile(distance, [0.1, 0.5, 0.9], axis=0)
    return np.asarray(np.nan_to_num(middle * low / high * np.isfinite(distance).mean(0)))


def _rigidity(points: Array, moved: Array, pair: list[int], extent: float) -> float:
    """High for a long midline that leads the way, and across which some parts hardly move."""
    front, back = pair
    axis = points[:, front] - points[:, back]
    heading = np.exp(1j * np.angle(axis))
    others = np.delete(points, [front, back], 1)[:, :: 1 + points.shape[1] // _MAX_COMPARED]
    sideways = ((others - points[:, [back]]) / heading[:, None]).imag
    error = (_TRACKING_NOISE * extent) ** 2
    if np.isfinite(sideways).any():
        usual, variance = np.nanmedian(sideways, 0), np.nanvar(sideways, 0) + error
        off_centre = np.nansum(usual / variance) / np.nansum(1 / variance)
        error = np.nanquantile(variance, 0.25, method="lower") + off_centre**2
    # The body moves along its axis, and so do the ends, whereas those of a stiff tail swing.
    slip = _slip(np.nanmean(moved, 1) / heading) * _slip(moved[:, pair] / heading[:, None])
    length = np.nanmedian(np.abs(axis)) * np.isfinite(axis).mean()
    return float(length / error / slip)


def _slip(steps: Array) -> float:
    """Return the share of the movement that goes sideways."""
    share = np.nansum(steps.imag**2) / np.nansum(np.abs(steps) ** 2)
    return float(np.nan_to_num(share) + _MIN_SLIP)
