"""Detecting a wrong frame rate in poses, from their displacement as a function of the lag.

Animals differ in speed by more than frame rates do, so no single speed tells. A profile holds how
far the body travels, turns and changes its posture within 1, 2, 4, … steps. At half the rate, the
whole profile of a recording shifts by one place.
"""

import warnings

import numpy as np

from seqdis.core.data.layout import rates_differ
from seqdis.core.data.on_disk import read_rows
from seqdis.core.data.part import Part
from seqdis.core.data.screening import marked_unsure
from seqdis.core.data.sequences import Array, Sequences, even_sample

Profile = tuple[tuple[float, ...], ...]

_LAGS = 2 ** np.arange(7)
_MIN_STEPS, _AMPLE_STEPS, _MAX_STEPS = 150, 1000, 20_000
_MAX_RECORDINGS = 32
_FAST = 0.9
# A faster animal raises a profile, but leaves its shape.
_SHAPE_WEIGHT = 6
# In octaves. Profiles that are nearer than this are the same.
_ALIKE = 0.15


def profiles_of(train: Part) -> tuple[Profile, ...]:
    """Return the profiles of some of the recordings of aligned poses."""
    owners = np.unique(train.owners)
    chosen = owners[even_sample(len(owners), _MAX_RECORDINGS)]
    found = (_profile(train.only(train.owners == owner))[0] for owner in chosen)
    return tuple(tuple(map(tuple, one.round(3).tolist())) for one in found if one is not None)


def with_rate_checked(
    poses: Sequences, rate: float | None, references: tuple[Profile, ...]
) -> Sequences:
    """If poses are only assumed to have the `rate` of training, flag those that contradict it."""
    if not (rate and references) or (poses.rate and not rates_differ(poses.rate, rate)):
        return poses
    whole = Part.of(poses)
    owners = whole.owners
    ratios = np.array(
        [_speed_ratio(whole.only(owners == n), references) for n in range(len(poses))]
    )
    for ratio in np.unique(ratios[ratios != 1]):
        cause = (
            f"they move as if filmed at about {rate / ratio:.3g} frames a second, and not at "
            f"{rate:.4g}. Give their rate with --fps."
        )
        poses = marked_unsure(poses, (ratios == ratio).repeat(poses.lengths), cause)
    return poses


def _speed_ratio(recording: Part, references: tuple[Profile, ...]) -> float:
    """Return 2 if a recording is clearly most like one of training at twice the speed, or so."""
    profile, steps = _profile(recording)
    if profile is None:
        return 1
    distances = {}
    for shift in range(-2, 3):
        # Over one step, the tracker's jitter is most of the movement.
        lags = np.arange(max(1, -shift), min(len(_LAGS) - 1, len(_LAGS) - shift))
        difference = profile[lags] - np.array(references)[:, lags + shift]
        squared = difference.mean(1) ** 2 + _SHAPE_WEIGHT * difference.var(1)
        distances[shift] = np.sqrt(squared.mean(1).min())
    best = min(distances, key=distances.__getitem__)
    # A short clip may show only a slow or a fast behaviour, so it takes a closer match.
    clearly = np.sqrt(min(1, steps / _AMPLE_STEPS)) / 2
    return 2.0**best if distances[0] > max(_ALIKE, distances[best] / clearly) else 1


def _profile(recording: Part) -> tuple[Array | None, int]:
    """Return (lags, 3) in octaves, if enough is seen, and how many steps are."""
    poses = recording.sequences
    assert poses.anchors is not None
    if recording.lengths.sum() < _MIN_STEPS:
        return None, 0
    pieces = recording.sampled(_MAX_STEPS * poses.values[:1].nbytes)
    stretch = np.arange(len(pieces)).repeat(pieces.lengths)
    x, y, heading, size = read_rows(poses.anchors, pieces.rows).T[:4]
    if (steps := int(np.isfinite(x).sum())) < _MIN_STEPS:
        return None, steps
    centre, posture = (x + 1j * y) / size, read_rows(poses.values, pieces.rows)[:, :-3]
    profile = np.empty((len(_LAGS), 3))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for row, lag in enumerate(_LAGS):
            first = np.flatnonzero(stretch[lag:] == stretch[:-lag])
            turned = np.angle(np.exp(1j * (heading[first + lag] - heading[first])))
            travel, shifted = (own[first + lag] - own[first] for own in (centre, posture))
            profile[row] = [
                np.nanquantile(np.abs(change), _FAST) for change in (travel, turned, shifted)
            ]
    return (np.log2(profile + 1e-3) if np.isfinite(profile).all() else None), steps
