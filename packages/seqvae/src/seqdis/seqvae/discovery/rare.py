"""Adding to an even sample the states that are too rare for it."""

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.discovery.views import View

MOST_CANDIDATES = 2048
_VIEW = View("spectrum", 128)
_DESCRIBED_AT_ONCE = 128
_LEAST_SHARE = 0.004
# A state needs several runs, for a moment's look-alikes are sought far from it.
_RUNS_OF_A_STATE = 3
_FURTHER = 1.5
_MOST_ADDED = 16


def overlooked(tracks: Tracks, sampled: Array, candidates: Array) -> Array:
    """Choose candidates that have others close by, but are much further from the `sampled` steps.

    A lone glitch has no others close by, and in an unbroken range the sample is never far.
    """
    known, points = _described(tracks, sampled), _described(tracks, candidates)
    apart, to_sample = (scipy.spatial.distance.cdist(points, own) for own in (points, known))
    rank = max(_RUNS_OF_A_STATE, round(_LEAST_SHARE * len(points)))
    close = np.partition(apart, rank, 1)[:, rank] + 1e-9
    chosen: list[int] = []
    while len(chosen) < _MOST_ADDED:
        far = np.sort(np.c_[to_sample, apart[:, chosen]], 1)[:, _RUNS_OF_A_STATE - 1] / close
        far[chosen] = 0
        if far.max() < _FURTHER:
            break
        chosen.append(int(far.argmax()))
    return np.array(chosen, int)


def _described(tracks: Tracks, steps: Array) -> Array:
    parts = np.split(steps, range(_DESCRIBED_AT_ONCE, len(steps), _DESCRIBED_AT_ONCE))
    return np.concatenate([_VIEW.describe(*tracks.around(at, _VIEW.width), 0) for at in parts])
