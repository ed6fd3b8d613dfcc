"""Joining groups that differ only in the phases at which their channels happened to start."""

import numpy as np
import scipy
from attrs import evolve

from seqdis.core.data.sequences import Array
from seqdis.seqvae.discovery.grouping import Grouping, renumbered
from seqdis.seqvae.discovery.views import View


def without_chance_phases(found: Grouping) -> Grouping:
    """Among groups whose channels are each alike, keep only distinct ways of moving together.

    Two ways that are far apart are distinct, as two senses of turning are. More must each recur.
    """
    moments, tuning = found.moments, found.tuning
    if found.count < 2 or moments.tracks.values.shape[1] < 2:
        return found
    width = np.clip(found.bout_length / tuning.windows_in_a_bout, 2 * tuning.narrowest, 128)
    parts = View("spectrum", 2 ** int(np.log2(width))).spectrum(moments.tracks, moments.at)
    alone, together = (_differences(part, found) for part in parts)
    alike = np.sqrt(np.mean(alone**2, -1)) < tuning.same_channels
    family_of, apart = scipy.sparse.csgraph.connected_components(alike)[1], together.max(-1)
    firsts = np.diff(moments.bouts(found.groups), prepend=-1) > 0
    bouts, home = np.bincount(found.groups[firsts]), np.arange(found.count)
    for family in np.flatnonzero(np.bincount(family_of) > 1):
        members = np.flatnonzero(family_of == family)
        gaps = apart[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        recur = len(members) == 2 or bouts[members].min() >= tuning.fewest_coupled_bouts
        # Groups that move together alike were parted by something else, such as a waveform.
        if gaps.max() > 1 and not (recur and gaps.min() > tuning.distinct_couplings):
            home[members] = members[0]
    return evolve(found, groups=renumbered(home)[found.groups])


def _differences(points: Array, found: Grouping) -> Array:
    """Return (K, K, D): how far the groups' medians lie apart, in their interquartile ranges."""
    low, middle, high = np.stack(
        [np.quantile(points[found.groups == k], [0.25, 0.5, 0.75], 0) for k in range(found.count)],
        1,
    )
    spread = (high - low)[:, None] / 2 + (high - low) / 2 + found.tuning.resolution
    return np.abs(middle[:, None] - middle) / spread
