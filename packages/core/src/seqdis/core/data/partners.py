"""Social features: the nearest other animal's distance, bearing, heading and velocity.

An animal's landmarks are (4, 3): its centre, front, back and velocity, each as x, y and z.
"""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
from attrs import evolve

from seqdis.core.data.column_names import listed
from seqdis.core.data.on_disk import gathered
from seqdis.core.data.sequences import Array, Sequences, times_at
from seqdis.core.errors import InputError

MAX_ANIMALS = 10
# A gap in a partner's track is interpolated if it has at most so many steps.
_LONGEST_BRIDGED = 30
_APART = "Keep each recording in a file of its own, or name both columns: --sequence TRIAL,ANIMAL."

Values = TypeVar("Values")


class Relation(NamedTuple, Generic[Values]):
    """The nearest other animal, in an animal's own frame and body lengths.

    Attributes:
        distance: Between the centres. It and the last three are compressed by asinh.
        forward: With `sideways` and `up`, the unit vector towards the partner: its bearing.
        heading_cos: With `heading_sin`, the partner's heading relative to the animal's own.
        speed_forward: With the next two, the partner's velocity, per step.
        front_to_back: From the animal's front to the partner's back.
    """

    distance: Values
    forward: Values
    sideways: Values
    up: Values
    heading_cos: Values
    heading_sin: Values
    speed_forward: Values
    speed_sideways: Values
    speed_up: Values
    front_to_front: Values
    front_to_back: Values
    back_to_front: Values


RELATIONS = len(Relation._fields)


def recordings_of(sequences: Sequences) -> Array:
    """Number (N,) the recordings. Animals share one if only the last part of their ids differs."""
    files = [""] * len(sequences) if sequences.files is None else sequences.files.tolist()
    pairs = zip(files, sequences.ids.astype(str).tolist(), strict=True)
    keys = [f"{file}/{name.rpartition('/')[0]}" for file, name in pairs]
    return np.unique(keys, return_inverse=True)[1]


def check_partners(sequences: Sequences, origin: str) -> Sequences:
    """Refuse data without partners or with too many, and tell who is taken to be with whom."""
    recordings = recordings_of(sequences)
    sizes = np.bincount(recordings)
    largest = listed(sequences.ids[recordings == sizes.argmax()])
    if sizes.max() > MAX_ANIMALS:
        raise InputError(
            f"{origin} has {sizes.max():,} animals in one recording, past the limit of "
            f"{MAX_ANIMALS} for --partners: {largest}. {_APART}"
        )
    if sizes.max() < 2:
        raise InputError(
            f"{origin} has no file with several animals, so {listed(sequences.ids)} can have no "
            "partner. A run with --partners needs all animals of a recording in one file."
        )
    alone = sequences.ids[sizes[recordings] == 1]
    return sequences.noting(
        f"Each animal's partner is the nearest other of its recording, such as {largest}.",
        *[f"Alone in their recording, and so without a partner: {listed(alone)}."] * len(alone[:1]),
    )


def with_others(poses: Sequences, landmarks: list[Array]) -> Sequences:
    """Give each step the other animals at its time. `landmarks` has (T, 3, 3) for each animal."""
    recordings = recordings_of(poses)
    times = np.split(times_at(poses, np.arange(len(poses.values))), poses.starts[1:])
    gaps = np.zeros(len(poses.values), bool) if poses.gaps is None else poses.gaps
    tracks = list(map(_track, landmarks, np.split(gaps, poses.starts[1:])))
    most = max(1, np.bincount(recordings).max() - 1)

    def others_of(animal: int) -> Array:
        found = np.full((len(times[animal]), most, 4, 3), np.nan)
        others = np.setdiff1d(np.flatnonzero(recordings == recordings[animal]), animal)
        for place, other in enumerate(others):
            rows, same = simultaneous(times[animal], times[other])
            found[same, place] = tracks[other][rows[same]]
        return found

    return evolve(poses, others=gathered(map(others_of, range(len(poses)))))


def nearest(centres: Array, others: Array) -> Array:
    """Return (S, 4, 3) of `others` (S, M, 4, 3), for centres (S, 3)."""
    apart = np.square(others[:, :, 0] - centres[:, None]).sum(-1)
    return np.asarray(others[np.arange(len(others)), np.nan_to_num(apart, nan=np.inf).argmin(1)])


def relations(own: Array, heading: Array, size: Array, others: Array) -> Array:
    """Return (S, 12), the columns of `Relation`, for an animal's centre, front, back (S, 3, 3)."""
    centre, front, back, velocity = nearest(own[:, 0], others).swapaxes(0, 1)

    def seen(vectors: Array) -> Array:
        flat = (vectors[:, 0] + 1j * vectors[:, 1]) * heading.conj()
        return np.asarray(np.c_[flat.real, flat.imag, vectors[:, 2]] / size[:, None])

    def unit(vectors: Array) -> Array:
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))

    ways = centre - own[:, 0], front - own[:, 1], back - own[:, 1], front - own[:, 2]
    apart = np.arcsinh(np.linalg.norm(ways, axis=-1) / size).T
    facing = unit(seen(front - back)[:, :2])
    return np.c_[apart[:, 0], unit(seen(ways[0])), facing, seen(velocity), apart[:, 1:]]


def _track(landmarks: Array, gaps: Array) -> Array:
    """Interpolate where few steps are missing, and add the velocity, except after a time gap."""
    steps, seen = np.arange(len(landmarks)), np.flatnonzero(np.isfinite(landmarks).all((1, 2)))
    if len(seen) < 2:
        return np.full((len(steps), 4, 3), np.nan)
    columns = (np.interp(steps, seen, own) for own in landmarks[seen].reshape(-1, 9).T)
    filled = np.stack(list(columns), 1).reshape(-1, 3, 3)
    after = np.searchsorted(seen, steps).clip(1, len(seen) - 1)
    bridged = (seen[after] - seen[after - 1] <= _LONGEST_BRIDGED + 1) | np.isin(steps, seen)
    filled[~bridged | (steps < seen[0]) | (steps > seen[-1])] = np.nan
    velocity = np.diff(filled[:, :1], axis=0, prepend=np.nan)
    velocity[gaps] = np.nan
    return np.concatenate([filled, velocity], 1)


def simultaneous(times: Array, others: Array) -> tuple[Array, Array]:
    """Return the row of `others` that is nearest to each time, and whether within half a step."""
    order = np.argsort(others, kind="stable")
    rising = others[order]
    if times.dtype.kind not in "iufM" or len(others) < 2:
        rows = order[np.searchsorted(rising, times).clip(max=len(order) - 1)]
        return rows, others[rows] == times
    steps = np.diff(rising)
    rows = order[np.searchsorted(rising[:-1] + steps / 2, times)]
    apart = np.maximum(others[rows], times) - np.minimum(others[rows], times)
    return rows, apart <= np.median(steps) / 2
