"""Adding to an even sample the states that are too rare for it."""

import numpy as np
import scipy

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.tracks import Tracks
from seqdis.seqvae.discovery.tuning import Tuning
from seqdis.seqvae.discovery.views import View

_DESCRIBED_AT_ONCE = 128


def overlooked(tracks: Tracks, sampled: Array, candidates: Array, tuning: Tuning) -> Array:
    """Choose candidates that have others close by, but are much further from the `sampled` steps.

    A lone glitch has no others close by, and in an unbroken range the sample is never far.
    """
    view = View("spectrum", tuning.rare_width)
    known, points = (_described(tracks, steps, view) for steps in (sampled, candidates))
    apart, to_sample = (scipy.spatial.distance.cdist(points, own) for own in (points, known))
    rank = max(tuning.rare_runs, round(tuning.rare_share * len(points)))
    close = np.partition(apart, rank, 1)[:, rank] + 1e-9
    chosen: list[int] = []
    while len(chosen) < tuning.most_rare:
        far = np.sort(np.c_[to_sample, apart[:, chosen]], 1)[:, tuning.rare_runs - 1] / close
        far[chosen] = 0
        if far.max() < tuning.rare_further:
            break
        chosen.append(int(far.argmax()))
    return np.array(chosen, int)


def _described(tracks: Tracks, steps: Array, view: View) -> Array:
    parts = np.split(steps, range(_DESCRIBED_AT_ONCE, len(steps), _DESCRIBED_AT_ONCE))
    return np.concatenate([view.describe(*tracks.around(at, view.width), 0) for at in parts])
